package files

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/tooltest"
)

// editor has one buffer, which follows the disk only when it saves.
type editor struct {
	buffer              string
	format              func(string) string
	readError, writeErr error
	reads, writes       int
}

func withEditor(t *testing.T, disk, buffer string) (*tooltest.Bench, *editor) {
	b, e := newBench(t, "f", disk), &editor{buffer: buffer, format: func(s string) string { return s }}
	b.Editor = func() tool.Editor {
		return tool.Editor{
			ReadFile: func(_ context.Context, path string) (string, error) {
				e.reads++
				if path != b.Path("f") {
					return "", os.ErrNotExist
				}
				return e.buffer, e.readError
			},
			WriteFile: func(_ context.Context, path, content string) error {
				e.writes++
				if e.writeErr != nil {
					return e.writeErr
				}
				content = e.format(content)
				if path == b.Path("f") {
					e.buffer = content
				}
				return os.WriteFile(path, []byte(content), 0o600)
			},
		}
	}
	return b, e
}

func TestUnsavedBufferCounts(t *testing.T) {
	b, e := withEditor(t, "a\n", "a\ntyped\n")
	b.Says("read", args{"path": "f"}, "typed")
	b.Fails("apply_patch", patch("*** Delete File: f"), "unsaved changes")
	e.writeErr = errors.New("no")
	b.Fails("edit", edit("f", "a", "b"), "editor refused")
	b.Expect("f", "a\n")
	e.writeErr = nil
	b.Text("edit", edit("f", "a", "b"))
	b.Expect("f", "b\ntyped\n")
	e.buffer += "more\n"
	b.Fails("write", args{"path": "f", "content": "c\n"}, "changed since you read it")
	b.Says("edit", edit("f", "b", "c"), "had changed since you read it")
	b.Expect("f", "c\ntyped\nmore\n")
}

func TestStaleBufferNeverWins(t *testing.T) {
	b, e := withEditor(t, "a\n", "a\n")
	e.format = func(string) string { return "a\nshell\n" } // The reload overtakes the write.
	b.Text("read", args{"path": "f"})
	b.Put("f", "a\nshell\n")
	b.Says("edit", edit("f", "a", "b"), "had changed since you read it")
	b.Expect("f", "b\nshell\n")
	b.Says("read", args{"path": "f"}, "shell")
	b.Text("edit", edit("f", "b", "c"))
	b.Expect("f", "c\nshell\n")
	b.Must(os.Remove(b.Path("f")))
	b.Fails("read", args{"path": "f"}, "no such file")
}

func TestLaggingBufferGetsAMoment(t *testing.T) { synctest.Test(t, testLaggingBuffer) }

func testLaggingBuffer(t *testing.T) {
	b := newBench(t, "f", "new\n")
	answers := []string{"old\n", "new\n"}
	b.Editor = func() tool.Editor {
		return tool.Editor{ReadFile: func(context.Context, string) (answer string, err error) {
			answer, answers = answers[0], answers[1:]
			return answer, nil
		}}
	}
	b.Says("read", args{"path": "f"}, "new")
}

func TestBothChanged(t *testing.T) {
	b, _ := withEditor(t, "a\n", "a\ntyped\n")
	b.Text("read", args{"path": "f"})
	b.Put("f", "a\nshell\n")
	b.Says("read", args{"path": "f"}, "shell\n[This is the file on disk")
	b.Fails("edit", edit("f", "a", "b"), "save or reload")
}

func TestFormatOnWrite(t *testing.T) {
	b, e := withEditor(t, "a\n", "a\n")
	e.format = strings.ToUpper
	b.Says("edit", edit("f", "a", "b"), "-b\n+B\n")
	result, err := b.Run("edit", edit("f", "B", "c"))
	b.Must(err)
	if got := result.Diffs[0].New; got != "C\n" {
		t.Errorf("the diff ends at %q", got)
	}
	b.Says("edit", edit("f", "C", strings.Repeat("d", maxFormatDiff)), "read it before")
}

func TestEditorKeepsFormat(t *testing.T) {
	b, e := withEditor(t, "\uFEFFa\r\n", "a\n")
	e.format = toLF
	b.Text("edit", edit("f", "a", "b"))
	b.Expect("f", "\uFEFFb\r\n")
	b.Text("write", args{"path": "new", "content": "x"})
	if e.writes != 3 {
		t.Errorf("the editor made %d of 3 writes", e.writes)
	}
	b.Text("write", args{"path": "new.bat", "content": "x\r\n"})
	b.Expect("new.bat", "x\r\n")
	b, e = withEditor(t, "\xff\xfea\x00", "garbled")
	b.Text("edit", edit("f", "a", "b"))
	b.Expect("f", "\xff\xfeb\x00")
	if e.reads+e.writes > 0 {
		t.Error("the editor was trusted with UTF-16")
	}
}

func TestLineEndsSurviveEveryKindOfEditor(t *testing.T) {
	asGiven := func(s string) string { return s }
	for name, c := range map[string]struct {
		disk, want string
		load, save func(string) string
		writes     int
	}{
		"converts both ways":    {"a\r\nz\r\n", "c\r\nz\r\n", toLF, strings.NewReplacer("\n", "\r\n").Replace, 2},
		"converts lone CRs":     {"a\rz\r", "c\rz\r", toLF, strings.NewReplacer("\n", "\r").Replace, 2},
		"converts only to read": {"a\r\nz\r\n", "c\r\nz\r\n", toLF, asGiven, 4},
		"converts nothing":      {"a\r\nz\n", "c\r\nz\n", asGiven, asGiven, 2},
	} {
		t.Run(name, func(t *testing.T) {
			b, saved, writes := newBench(t, "f", c.disk), c.disk, 0
			b.Editor = func() tool.Editor {
				return tool.Editor{
					ReadFile: func(context.Context, string) (string, error) { return c.load(saved), nil },
					WriteFile: func(_ context.Context, path, content string) error {
						saved, writes = c.save(content), writes+1
						return os.WriteFile(path, []byte(saved), 0o600)
					},
				}
			}
			b.Text("edit", edit("f", "a", "b"))
			b.Text("edit", edit("f", "b", "c"))
			b.Expect("f", c.want)
			if saved != c.want || writes != c.writes {
				t.Errorf("the editor saved %q, in %d writes", saved, writes)
			}
		})
	}
}

// avante drops the last line end of a buffer, and does not answer the write of one that is unsaved.
func TestEditorThatWritesAndNeverAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := withEditor(t, "a\n", "typed\na")
		access := b.Editor()
		access.WriteFile = func(ctx context.Context, path, content string) error {
			b.Must(os.WriteFile(path, []byte(content), 0o600))
			<-ctx.Done()
			return ctx.Err()
		}
		b.Editor = func() tool.Editor { return access }
		b.Text("edit", edit("f", "a", "b"))
		b.Text("edit", edit("f", "b", "c"))
		b.Expect("f", "typed\nc\n")
	})
}

func TestFailingEditorFallsBackToDisk(t *testing.T) {
	b, e := withEditor(t, "a\n", "a\n")
	e.writeErr = errors.New("not in the project")
	b.Text("edit", edit("f", "a", "b"))
	b.Text("edit", edit("f", "b", "c"))
	e.readError, e.writes = e.writeErr, 0
	b.Text("edit", edit("f", "c", "d"))
	b.Expect("f", "d\n")
	if e.writes > 0 {
		t.Error("wrote over a buffer that could not be read")
	}
}

func TestSilentEditor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "f", "a\n")
		b.Editor = func() tool.Editor {
			return tool.Editor{
				ReadFile:  func(ctx context.Context, _ string) (string, error) { <-ctx.Done(); return "", ctx.Err() },
				WriteFile: func(ctx context.Context, _, _ string) error { <-ctx.Done(); return ctx.Err() },
			}
		}
		b.Says("read", args{"path": "f"}, "1\ta")
		b.Fails("write", args{"path": "new", "content": ""}, "did not answer")
	})
}

// Some editors never reload a file by themselves.
func TestBufferThatMissedACommand(t *testing.T) {
	for _, looked := range []bool{false, true} {
		b, e := withEditor(t, "a\n", "a\n")
		if looked {
			b.Text("read", args{"path": "f"})
			e.buffer = "a\ntyped or reloaded\n"
		}
		held, ended := e.buffer, b.Commands.Begin()
		b.Put("f", "a\nshell\n")
		b.Must(os.Chtimes(b.Path("f"), time.Now(), time.Now()))
		ended()
		b.Says("read", args{"path": "f"}, "shell\n[This is the file on disk")
		b.Text("edit", edit("f", "a", "b"))
		b.Expect("f", "b\nshell\n")
		if e.buffer != held {
			t.Errorf("the buffer, which may have been unsaved, became %q", e.buffer)
		}
	}
}

func TestTypingIntoAStaleBuffer(t *testing.T) {
	b, e := withEditor(t, "a\n", "a\n")
	b.Text("read", args{"path": "f"})
	b.Put("f", "a\nshell\n")
	b.Text("read", args{"path": "f"})
	e.buffer += "typed\n"
	b.Says("read", args{"path": "f"}, "shell")
	b.Text("edit", edit("f", "a", "b"))
	b.Expect("f", "b\nshell\n")
	if e.buffer != "a\ntyped\n" {
		t.Errorf("the buffer became %q", e.buffer)
	}
}

func TestEditorThatDoesNotSave(t *testing.T) {
	b, e := withEditor(t, "a\n", "a\ntyped\n")
	access := b.Editor()
	access.WriteFile = func(_ context.Context, _, content string) error { e.buffer = content; return nil }
	b.Editor = func() tool.Editor { return access }
	b.Text("edit", edit("f", "a", "b"))
	b.Text("edit", edit("f", "b", "c"))
	b.Expect("f", "a\n")
	if e.buffer != "c\ntyped\n" {
		t.Errorf("the buffer is %q", e.buffer)
	}
}
