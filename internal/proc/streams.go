package proc

import (
	"io"
	"os"
	"strings"
	"sync"
)

// streams are both ends of a child's stdin, stdout and stderr, in that order. Ours are nil where there is no pipe.
type streams struct{ ours, theirs [3]*os.File }

func openStreams(spec Spec) (s streams, err error) {
	if spec.Stdin {
		s.theirs[0], s.ours[0], err = os.Pipe()
	} else {
		s.theirs[0], err = os.Open(os.DevNull)
	}
	if err == nil {
		s.ours[1], s.theirs[1], err = os.Pipe()
		s.theirs[2] = s.theirs[1]
	}
	if err == nil && !spec.MergeStderr {
		s.ours[2], s.theirs[2], err = os.Pipe()
	}
	if err != nil {
		s.closeOurs()
		s.closeTheirs()
	}
	return s, err
}

func (s streams) closeOurs()   { closeAll(s.ours) }
func (s streams) closeTheirs() { closeAll(s.theirs) }

func closeAll(files [3]*os.File) {
	for _, f := range files {
		_ = f.Close() // a nil or closed file only reports so
	}
}

// adopt hands our ends to the caller.
func (p *Process) adopt(s streams) {
	if in := s.ours[0]; in != nil {
		p.Stdin = input{in, sync.OnceValue(func() error { return p.closeInput(in) })}
	}
	p.Stdout, p.Stderr = s.ours[1], io.NopCloser(strings.NewReader(""))
	if s.ours[2] != nil {
		p.Stderr = s.ours[2]
	}
}

// input is a child's stdin, whose closing the Process must know of.
type input struct {
	io.Writer
	close func() error
}

func (i input) Close() error { return i.close() }
