package rpc

import (
	"bufio"
	"bytes"
	"errors"
)

const (
	// maxMessage is the longest line that we take, without its line end.
	maxMessage = 64 << 20
	// readBuffer is what a pipe holds, so that a long line takes few reads.
	readBuffer = 64 << 10
)

var errTooLong = errors.New("the line is too long")

// readLine returns the next line, which the caller may keep. A line longer than limit is read to its end, but only its
// start is returned, with errTooLong.
func readLine(r *bufio.Reader, limit int) ([]byte, error) {
	var pieces [][]byte // Growing one slice would hold a long line twice before it is known to fit.
	for size := 0; ; {
		piece, err := r.ReadSlice('\n')
		piece = bytes.TrimSuffix(piece, []byte("\n"))
		size += len(piece)
		if size <= limit || pieces == nil {
			pieces = append(pieces, bytes.Clone(piece))
		} else {
			clear(pieces[1:])
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && size == 0:
			return nil, err
		case size > limit:
			return pieces[0], errTooLong
		case len(pieces) == 1:
			return pieces[0], nil
		default:
			return bytes.Join(pieces, nil), nil
		}
	}
}
