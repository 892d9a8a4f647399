package files

import (
	"errors"
	"fmt"
	"strings"
)

type operation string

const (
	addFile    operation = "*** Add File:"
	deleteFile operation = "*** Delete File:"
	updateFile operation = "*** Update File:"
)

// section is what a patch does to one file.
type section struct {
	operation    operation
	path, moveTo string
	// content belongs to a new file, and hunks to an update.
	content []string
	hunks   []hunk
}

// hunk is one place to change.
type hunk struct {
	// anchors are the lines after @@, such as a function's head, that come before the place.
	anchors []string
	// lines each start with a space, + or -.
	lines []string
	atEnd bool
}

// parsePatch reads the patch format of OpenAI's models.
func parsePatch(patch string, hidden secrets) ([]section, error) {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(patch, "\r\n", "\n")), "\n")
	// Some models wrap a patch as they would for a shell, or for Markdown.
	if first := lines[0]; len(lines) > 2 && (strings.Contains(first, "<<") || strings.HasPrefix(first, "```")) {
		lines = lines[1 : len(lines)-1]
	}
	if strings.TrimSpace(lines[0]) != "*** Begin Patch" {
		return nil, errors.New(`a patch must start with the line "*** Begin Patch"`)
	}
	if strings.TrimSpace(lines[len(lines)-1]) != "*** End Patch" {
		return nil, errors.New(`a patch must end with the line "*** End Patch"`)
	}
	var sections []section
	for i, line := range lines[1 : len(lines)-1] {
		var err error
		// Within an update, a line that starts with a space is context whatever it says.
		inHunk := len(sections) > 0 && len(sections[len(sections)-1].hunks) > 0 && strings.HasPrefix(line, " ")
		if next, ok := parseHeader(line); ok && !inHunk {
			sections = append(sections, next)
		} else if len(sections) > 0 {
			err = sections[len(sections)-1].add(line)
		} else if strings.TrimSpace(line) != "" {
			err = errNoHeader
		}
		if err != nil {
			return nil, fmt.Errorf("line %d of the patch, %q: %w", i+2, hidden.head(line, 80), err)
		}
	}
	if len(sections) == 0 {
		return nil, errors.New("the patch changes no file")
	}
	for i := range sections {
		if err := sections[i].finish(); err != nil {
			return nil, err
		}
	}
	return sections, nil
}

var errNoHeader = errors.New(`expected "*** Add File: PATH", "*** Update File: PATH" or "*** Delete File: PATH"`)

func parseHeader(line string) (section, bool) {
	for _, op := range []operation{addFile, deleteFile, updateFile} {
		if path, ok := strings.CutPrefix(strings.TrimSpace(line), string(op)); ok {
			return section{operation: op, path: strings.TrimSpace(path)}, true
		}
	}
	return section{}, false
}

func (s *section) add(line string) error {
	switch {
	case s.operation == updateFile:
		return s.addToUpdate(line)
	case s.operation == addFile && (line == "" || line[0] == '+'):
		s.content = append(s.content, line)
	case s.operation == addFile:
		return errors.New("every line of a new file must start with +")
	case strings.TrimSpace(line) != "":
		return errNoHeader
	}
	return nil
}

func (s *section) addToUpdate(line string) error {
	if to, ok := strings.CutPrefix(line, "*** Move to:"); ok && len(s.hunks) == 0 && strings.TrimSpace(to) != "" {
		s.moveTo = strings.TrimSpace(to)
		return nil
	}
	anchor, starts := strings.CutPrefix(line, "@@")
	if len(s.hunks) == 0 || starts && len(trimBlank(s.hunks[len(s.hunks)-1].lines)) > 0 {
		s.hunks = append(s.hunks, hunk{})
	}
	h := &s.hunks[len(s.hunks)-1]
	switch {
	case starts:
		// The line numbers of a unified diff are guesses, so only what follows them counts.
		if ranges, rest, ok := strings.Cut(anchor, "@@"); ok && strings.Trim(ranges, " -+,0123456789") == "" {
			anchor = rest
		}
		h.lines = nil
		if strings.TrimSpace(anchor) != "" {
			h.anchors = append(h.anchors, strings.TrimPrefix(anchor, " "))
		}
	case strings.TrimRight(line, " \t") == "*** End of File":
		h.atEnd = true
	case line == "" || strings.IndexByte(" +-", line[0]) >= 0:
		h.lines = append(h.lines, line)
	case line != `\ No newline at end of file`:
		return errors.New("a line of a hunk must start with a space (kept), - (removed) or + (added), and have no line number")
	}
	return nil
}

// trimBlank drops the empty lines that only set one part of a patch off from the next.
func trimBlank(lines []string) []string {
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

func (s *section) finish() error {
	if s.path == "" {
		return fmt.Errorf("%q needs a path after it", s.operation)
	}
	s.content = trimBlank(s.content)
	var hunks []hunk
	for _, h := range s.hunks {
		h.lines = trimBlank(h.lines)
		for i, line := range h.lines {
			if line == "" {
				h.lines[i] = " "
			}
		}
		if len(h.lines) > 0 {
			hunks = append(hunks, h)
		}
	}
	s.hunks = hunks
	if s.operation == updateFile && len(hunks) == 0 && s.moveTo == "" {
		return fmt.Errorf("the update of %s has no lines", s.path)
	}
	return nil
}
