package rpc

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
)

// letters reads as one letter without end.
type letters struct{}

func (letters) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	return len(p), nil
}

func TestOverlongLineIsNotHeld(t *testing.T) {
	result := testing.AllocsPerRun(1, func() {
		lines := bufio.NewReaderSize(io.LimitReader(letters{}, 32<<20), 4096)
		if start, err := readLine(lines, 16<<10); !errors.Is(err, errTooLong) || len(start) != 4096 {
			t.Errorf("kept %d bytes: %v", len(start), err)
		}
	})
	if result > 50 {
		t.Errorf("%v allocations for a line of 8,192 pieces", result)
	}
}

func TestOverlongLineIsAnsweredUnderItsID(t *testing.T) {
	for start, want := range map[string]string{
		`{"jsonrpc":"2.0","id":7,"method":"m","params":{"text":"xx`: "7",
		`{"method":"m","id":"a\"b","params":["xx`:                   `"a\"b"`,
		`{"method":"m","params":{"id":7,"text":"xx`:                 "",
		`{"method":"m","id":12`:                                     "",
		`{"method":"m","id":"ab`:                                    "",
		`["id",7,"xx`:                                               "",
		strings.Repeat("x", 100):                                    "",
	} {
		if h := readTruncatedHeader([]byte(start)); string(h.ID) != want || h.isResponse() {
			t.Errorf("%s: %+v, want a request with the id %s", start, h, want)
		}
	}
}
