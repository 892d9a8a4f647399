package config

import (
	"encoding/json"
	"fmt"
	"strings"

	"bulkhead/internal/textfile"
)

const maxTableSize = 8 << 20

// table is the path of a private file that holds one JSON object of strings, and that processes share.
type table string

func (t table) read() (map[string]string, error) {
	return t.parse(textfile.Read(string(t), maxTableSize))
}

// parse takes the result of reading the file.
func (t table) parse(text string, err error) (map[string]string, error) {
	if err != nil && !textfile.Missing(err) {
		return nil, err
	}
	entries := map[string]string{}
	if strings.TrimSpace(text) == "" {
		return entries, nil
	}
	// The decoder's error is left out, since it can quote the content.
	if err := json.Unmarshal([]byte(text), &entries); err != nil || entries == nil {
		return nil, fmt.Errorf("%s is damaged: mend it or delete it", t)
	}
	return entries, nil
}

// update changes the table under a lock. It never overwrites a file that it cannot read.
func (t table) update(change func(map[string]string)) error {
	unlock, err := textfile.Lock(string(t))
	if err != nil {
		return err
	}
	defer unlock()

	entries, err := t.read()
	if err != nil {
		return err
	}
	change(entries)
	data, err := json.MarshalIndent(entries, "", "  ")
	if err != nil {
		return err
	}
	return textfile.WritePrivate(string(t), append(data, '\n'))
}
