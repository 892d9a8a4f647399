package shell

import (
	"bytes"
	"context"
	"regexp"
	"time"
)

// maxMatch is the longest match that is sure to be found when its text comes in pieces.
const maxMatch = 8 << 10

// scanner looks for a pattern in a job's unread output as it grows. Without a pattern it finds nothing.
type scanner struct {
	output  *capture
	pattern *regexp.Regexp
	// offset is how far the output has been scanned, and window is the text just before it.
	offset int64
	window []byte
	// match is nil until the pattern is found.
	match []byte
}

// await returns when the scanner has a match, the job has ended or the time is up. Its only error is that of ctx.
func (j *job) await(ctx context.Context, sc *scanner, limit time.Duration) error {
	timeout := time.After(limit)
	for {
		ended := j.hasEnded() // before the scan, which then sees the last of the output
		sc.scan(ctx)
		if sc.match != nil || ended {
			return ctx.Err()
		}
		select {
		case <-sc.more():
		case <-j.ended:
		case <-timeout:
			sc.scan(ctx)
			return ctx.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// more returns a channel that is closed when there is more to scan.
func (sc *scanner) more() <-chan struct{} {
	if sc.pattern == nil {
		return nil
	}
	return sc.output.outputAfter(sc.offset)
}

// scan goes through the output that there is now, up to the first match.
func (sc *scanner) scan(ctx context.Context) {
	end := sc.output.size()
	for sc.pattern != nil && sc.match == nil && sc.offset < end && ctx.Err() == nil {
		var piece []byte
		piece, sc.offset = sc.output.peek(sc.offset)
		sc.window = append(overlap(sc.window), piece...)
		if len(piece) > 0 {
			sc.match = sc.pattern.Find(plainLines(sc.window))
		}
	}
}

// overlap returns the end of text in which a match may have begun. It starts at a line's start if it can, for ^.
func overlap(text []byte) []byte {
	if len(text) <= 2*maxMatch {
		return text
	}
	text = text[len(text)-2*maxMatch:]
	return text[bytes.LastIndexByte(text[:maxMatch], '\n')+1:]
}

// plainLines ends every line, and every state of a progress bar, with the "\n" that ^ and $ know.
func plainLines(text []byte) []byte {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
}
