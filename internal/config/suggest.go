package config

import (
	"fmt"

	"bulkhead/internal/textfmt"
)

// likelyField returns the name that key was probably meant to be, or "".
func likelyField(key string, fields []field) string {
	names := fieldNames(fields)
	for _, f := range fields {
		names = append(names, f.aliases...)
	}
	return textfmt.Misspelled(key, names)
}

func didYouMean(likely string) string {
	if likely == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", likely)
}
