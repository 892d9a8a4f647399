package engine

import "testing"

func TestLocalName(t *testing.T) {
	for uri, want := range map[string]string{
		"file:///home/a%20b/c.go#L3:9": "/home/a b/c.go#L3:9",
		"file:///C:/src/c.go":          "C:/src/c.go",
		"file://server/share/c.go":     "//server/share/c.go",
		"https://example.com/a%20b":    "https://example.com/a%20b",
	} {
		if got := localName(uri); got != want {
			t.Errorf("localName(%q) = %q, want %q", uri, got, want)
		}
	}
}
