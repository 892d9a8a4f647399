package client

import "testing"

func TestFileURI(t *testing.T) {
	for path, want := range map[string]string{
		"/home/a b/#1":           "file:///home/a%20b/%231",
		"C:/Users/a b":           "file:///C:/Users/a%20b",
		"//?/C:/Users":           "file:///C:/Users",
		"//server/share/x":       "file://server/share/x",
		"//?/UNC/server/share/x": "file://server/share/x",
	} {
		if got := fileURI(path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
