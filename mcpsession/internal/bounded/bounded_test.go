package bounded

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// A list is what encoding/json makes of the array, up to Max.
func FuzzList(f *testing.F) {
	f.Add(`"a,b"`, uint16(Max-1))
	f.Add(`"a"`, uint16(Max))
	f.Add(`{"a":1}`, uint16(Max+1))
	f.Add(`5`, uint16(1))
	f.Fuzz(func(t *testing.T, element string, n uint16) {
		data := []byte("[" + strings.TrimSuffix(strings.Repeat(element+",", int(n)), ",") + "]")
		var got List[string]
		if json.Unmarshal(data, &got) != nil {
			return
		}
		var want []string
		_ = json.Unmarshal(data, &want)
		if !slices.Equal(got.Items, want[:min(len(want), Max)]) || got.Cut != (len(want) > Max) || got.Wrong {
			t.Fatalf("%d of %d elements, cut %t, wrong %t", len(got.Items), len(want), got.Cut, got.Wrong)
		}
	})
}
