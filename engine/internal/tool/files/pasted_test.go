package files

import (
	"strings"
	"testing"
)

const (
	threeCalls = "one()\n\ttwo()\n\nfour()\n"
	fruitTable = "id\tname\n1\tapple\n2\tpear\n"
)

func TestPastedNumbersAreStripped(t *testing.T) {
	const changed = "one()\n\tTWO()\n\nfour()\n"
	for name, e := range map[string]struct{ file, old, replacement, want string }{
		"ours":             {threeCalls, "2\t\ttwo()", "2\t\tTWO()", changed},
		"arrow":            {threeCalls, "   2→\ttwo()\n   3→\n", "   2→\tTWO()\n   3→\n", changed},
		"colon":            {threeCalls, "2: \ttwo()\n3:\n4: four()", "2: \tTWO()\n3:\n4: four()", changed},
		"bar":              {threeCalls, "2| \ttwo()", "\tTWO()", changed},
		"zeros":            {threeCalls, "00002| \ttwo()", "00002| \tTWO()", changed},
		"first left out":   {threeCalls, "one()\n2\t\ttwo()", "one()\n2\t\tTWO()", changed},
		"indent lost":      {threeCalls, "2\ttwo()", "2\tTWO()", changed},
		"moved since":      {threeCalls, "3\t\ttwo()", "3\t\tTWO()", changed},
		"partly numbered":  {threeCalls, "1\tone()\n2\t\ttwo()", "1\tone()\nmore()\n2\t\tTWO()", "one()\nmore()\n\tTWO()\n\nfour()\n"},
		"deleted":          {threeCalls, "1\tone()\n", "", "\ttwo()\n\nfour()\n"},
		"data as given":    {fruitTable, "2\tpear", "2\tplum\n3\tfig", "id\tname\n1\tapple\n2\tplum\n3\tfig\n"},
		"numbered data":    {fruitTable, "3\t2\tpear", "3\t2\tplum\n4\t3\tfig", "id\tname\n1\tapple\n2\tplum\n3\tfig\n"},
		"other separators": {threeCalls, "1\tone()", "1\tone()\n2: x", "one()\n2: x\n\ttwo()\n\nfour()\n"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "f", e.file)
			b.Says("edit", edit("f", e.old, e.replacement), "Edited")
			b.Expect("f", e.want)
		})
	}
}

func TestDoubtfulNumbersAreNamed(t *testing.T) {
	for name, e := range map[string]struct{ file, old, replacement string }{
		"wrong id":            {fruitTable, "3\tpear", "3\tplum"},
		"row or number":       {"1\ta\n2\tb\n", "2\t2\tb", "2\tc"},
		"row below a heading": {fruitTable, "1\tid\tname", "1\tid\tname\n2\tfig"},
		"part of a value":     {"5\t1\n100\t2\n", "2\t10", "2\t11"},
		"far off":             {threeCalls, "404: one()", "404: uno()"},
		"new data":            {threeCalls, "1\tone()", "1\tone()\n900\tx"},
		"a key":               {threeCalls, "1: one()", "1: one({\n  2: x})"},
		"not consecutive":     {threeCalls, "1\tone()\n4\tfour()", "x"},
		"not there":           {threeCalls, "1\tuno()", "x"},
		"only the new":        {threeCalls, "four()", "4\tFOUR()"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "f", e.file)
			b.Fails("edit", edit("f", e.old, e.replacement), "line numbers")
			b.Expect("f", e.file)
		})
	}
}

func TestOnlyNearbyDataCastsDoubt(t *testing.T) {
	file := "a\n" + strings.Repeat("\n", dataRadius-1)
	b := newBench(t, "near", file+"7\tx\n", "far", file+"\n7\tx\n")
	b.Fails("edit", edit("near", "1\ta", "1\tb"), "line numbers")
	b.Says("edit", edit("far", "1\ta", "1\tb"), "line numbers that you pasted were left out")
}

func TestNumbersInAPatch(t *testing.T) {
	b := newBench(t, "f", threeCalls, "table", fruitTable)
	b.Text("apply_patch", patch("*** Update File: f\n@@ 1\tone()\n-2\t\ttwo()\n+2\t\tTWO()\n+\tmore()\n 3\t\n 4\tfour()"))
	b.Expect("f", "one()\n\tTWO()\n\tmore()\n\nfour()\n")
	b.Fails("apply_patch", patch("*** Update File: table\n-3\t2\tpear\n+3\tplum"), "line numbers")
	b.Fails("apply_patch", patch("*** Update File: f\n1\tone()\n+x"), "no line number")
	b.Says("apply_patch", patch("*** Add File: new\n+1\ta\n+2\tb"), "line numbers")
	b.Expect("new", "1\ta\n2\tb\n")
}

func TestNumbersInAWrite(t *testing.T) {
	const numbered = "1\ta\n2\tb\n"
	b := newBench(t, "f", "a\nb\n", "table", fruitTable, "empty.tsv", "id\n")
	b.Fails("write", args{"path": "f", "content": numbered}, "line numbers")
	b.Expect("f", "a\nb\n")
	for path, want := range map[string]string{"f": "Replaced", "table": "Replaced", "empty.tsv": "Replaced", "new": "line numbers"} {
		b.Says("write", args{"path": path, "content": numbered}, want)
		b.Expect(path, numbered)
	}
}

func FuzzNumbered(f *testing.F) {
	f.Add(threeCalls, "2\t\ttwo()", "2\tTWO()\nx")
	f.Fuzz(func(t *testing.T, text, old, replacement string) {
		matches, _, _ := findNumbered(text, old, replacement)
		if _, _, err := replace(text, matches); err != nil {
			t.Error(err)
		}
	})
}
