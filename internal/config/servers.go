package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"bulkhead/internal/config/jsonc"
	"bulkhead/internal/textfile"
	"bulkhead/mcpsession"
)

// ParseServer reads one server, written as in settings, that did not come from the user's files. Nothing in it is
// expanded, no file is read for it, and it never gets a stored token.
func ParseServer(name string, raw json.RawMessage) (mcpsession.Definition, error) {
	e, _, err := parseServer(name, raw)
	if err != nil {
		return mcpsession.Definition{}, err
	}
	if e.EnvFile != "" {
		return mcpsession.Definition{}, errors.New(`"envFile" works in settings files alone: give the variables in "environment"`)
	}
	if err := e.check(false); err != nil {
		return mcpsession.Definition{}, err
	}
	d := e.definition(name, "", "")
	d.OAuth = nil
	return d, nil
}

// parseServer refuses an unknown key too: the caller gets the error, and can fix it at once.
func parseServer(name string, raw json.RawMessage) (*serverEntry, *jsonc.Value, error) {
	if strings.TrimSpace(name) == "" {
		return nil, nil, errors.New("a server needs a name")
	}
	if len(raw) > maxFileSize {
		return nil, nil, fmt.Errorf("the server's settings are larger than %d KiB", maxFileSize>>10)
	}
	v, err := jsonc.Parse(string(raw))
	if err != nil {
		return nil, nil, err
	}
	if v == nil || v.Kind != jsonc.Object {
		return nil, nil, errors.New(`a server is an object with a "command" or a "url"`)
	}
	var b binder
	var e serverEntry
	bindTo(&b, v, &e)
	if len(b.problems) > 0 {
		return nil, nil, errors.New(strings.Replace(b.problems[0].Message, " is ignored;", ";", 1))
	}
	return &e, v, e.check(true)
}

// ReadServers reads the servers of a file that the user named, and so trusts. Any mistake in it is an error.
func (l *Loader) ReadServers(file string) ([]mcpsession.Definition, error) {
	path, err := filepath.Abs(expandHome(file, l.paths.Home))
	if err != nil {
		return nil, err
	}
	if _, err := textfile.Read(path, maxFileSize); err != nil {
		return nil, err
	}
	m := l.newMerger("")
	m.add(source{path: path, serversOnly: true})
	s := m.finish()
	var errs []error
	for _, p := range s.Problems {
		errs = append(errs, errors.New(p.String()))
	}
	return s.Servers, errors.Join(errs...)
}
