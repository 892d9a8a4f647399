package wire

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

const maxName = 64

// Digest returns n letters and digits, at most 52, that stand for s.
func Digest(s string, n int) string {
	sum := sha256.Sum256([]byte(s))
	return base32.StdEncoding.EncodeToString(sum[:])[:n]
}

// PlainID returns id if it has at most 64 letters, digits, hyphens and underscores, and else a stand-in that has.
func PlainID(id string) string {
	if id == "" || len(id) > maxName || strings.Map(plain, id) != id {
		return "call_" + Digest(id, 24)
	}
	return id
}

// toolName returns a name that every API takes. Gemini wants no digit or hyphen first.
func toolName(name string) string {
	fitted := strings.Map(plain, name)
	if fitted == "" || fitted[0] == '-' || fitted[0] >= '0' && fitted[0] <= '9' {
		fitted = "_" + fitted
	}
	if fitted == name && len(name) <= maxName {
		return name
	}
	return fitted[:min(len(fitted), maxName-7)] + "_" + Digest(name, 6)
}

func plain(r rune) rune {
	if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' {
		return r
	}
	return '_'
}
