package config

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"bulkhead/internal/config/jsonc"
	"bulkhead/internal/textfmt"
)

// maxNumber keeps every count of tokens or milliseconds far from overflow.
const maxNumber = math.MaxInt32

// binder fills the types of a settings file from parsed JSON, and notes each mistake instead of stopping at it.
//
// Fields take the tags json, alias (what other programs call the key), enum (a list, or APIs) and doc.
type binder struct {
	file     string
	expander *expander // nil leaves strings literal
	problems []Problem

	path []string // keys from the root to the value in hand
	// An entry compares these before and after it is bound, to learn which faults and references are its own.
	faults, doubts int
	references     []reference
	// misspelt lists the keys that unknown top-level keys were probably meant to be.
	misspelt []string
}

// origin is what the binder tells an entry, such as a server or a rule, about the text that it came from.
type origin struct {
	line       int
	broken     bool // a value could not be used
	doubtful   bool // a key was unknown or repeated
	references []reference
}

func (o *origin) setOrigin(from origin) { *o = from }

// selfBinder is a type that can be written in several shapes.
type selfBinder interface {
	bind(*binder, *jsonc.Value)
}

// lenient is a struct that has a use for keys that name none of its fields.
type lenient interface {
	takeUnknown(*binder, jsonc.Member) (taken bool)
}

func (b *binder) report(line int, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if len(b.path) > 0 {
		message = printable(strings.Join(b.path, ".")) + ": " + message
	}
	b.problems = append(b.problems, Problem{b.file, line, message})
}

// fault reports a value that cannot be used.
func (b *binder) fault(line int, format string, args ...any) {
	b.faults++
	b.report(line, format, args...)
}

// warn reports a key that is passed over.
func (b *binder) warn(line int, format string, args ...any) {
	b.doubts++
	b.report(line, format, args...)
}

func (b *binder) want(v *jsonc.Value, kind jsonc.Kind) bool {
	if v.Kind != kind {
		b.fault(v.Line, "expected %s, found %s", kind, v.Kind)
	}
	return v.Kind == kind
}

// under runs f with key added to the path.
func (b *binder) under(key string, f func()) {
	b.path = append(b.path, key)
	f()
	b.path = b.path[:len(b.path)-1]
}

func bindTo[T any](b *binder, v *jsonc.Value, dst *T) { b.bind(v, reflect.ValueOf(dst).Elem()) }

// bind fills dst and reports whether it went without a fault. Null counts as absent.
func (b *binder) bind(v *jsonc.Value, dst reflect.Value) bool {
	if v.Kind == jsonc.Null {
		return true
	}
	faults, doubts, references := b.faults, b.doubts, len(b.references)
	if self, ok := dst.Addr().Interface().(selfBinder); ok {
		self.bind(b, v)
	} else {
		b.bindKind(v, dst)
	}
	sound := b.faults == faults
	if entry, ok := dst.Addr().Interface().(interface{ setOrigin(origin) }); ok {
		entry.setOrigin(origin{v.Line, !sound, b.doubts > doubts, slices.Clone(b.references[references:])})
		b.faults = faults // the entry bears them alone
		return true
	}
	return sound
}

func (b *binder) bindKind(v *jsonc.Value, dst reflect.Value) {
	switch dst.Kind() {
	case reflect.Pointer:
		if p := reflect.New(dst.Type().Elem()); b.bind(v, p.Elem()) {
			dst.Set(p)
		}
	case reflect.Struct:
		b.bindStruct(v, dst)
	case reflect.Map:
		if b.want(v, jsonc.Object) {
			for _, m := range v.Members {
				b.bindEntry(m, dst)
			}
		}
	case reflect.Slice:
		b.bindSlice(v, dst)
	default:
		b.bindScalar(v, dst)
	}
}

func (b *binder) bindStruct(v *jsonc.Value, dst reflect.Value) {
	if !b.want(v, jsonc.Object) {
		return
	}
	fields := fieldsOf(dst.Type())
	seen := map[string]bool{}
	for _, m := range v.Members {
		i := slices.IndexFunc(fields, func(f field) bool { return f.answersTo(m.Key) })
		if i < 0 {
			b.unknownKey(m, dst, fields)
			continue
		}
		f := fields[i]
		// Repeated lists and objects add up, as whoever pasted the second one meant them to.
		if seen[f.name] && m.Value.Kind != jsonc.Object && m.Value.Kind != jsonc.Array {
			b.warn(m.Line, "%q is given twice, and the last counts: remove one", f.name)
		}
		seen[f.name] = true
		b.under(printable(m.Key), func() { b.bindField(m.Value, f, dst.FieldByIndex(f.index)) })
	}
}

func (b *binder) bindField(v *jsonc.Value, f field, dst reflect.Value) {
	ok := b.bind(v, dst)
	if !ok || len(f.enum) == 0 || v.Kind == jsonc.Null {
		return
	}
	i := slices.IndexFunc(f.enum, func(option string) bool { return textfmt.Fold(option) == textfmt.Fold(dst.String()) })
	if i >= 0 {
		dst.SetString(f.enum[i])
		return
	}
	b.fault(v.Line, "must be one of %s%s", strings.Join(f.enum, ", "), didYouMean(textfmt.Misspelled(dst.String(), f.enum)))
	dst.SetZero()
}

func (b *binder) unknownKey(m jsonc.Member, dst reflect.Value, fields []field) {
	if isComment(m) {
		return
	}
	if l, ok := dst.Addr().Interface().(lenient); ok {
		taken := l.takeUnknown(b, m)
		if taken {
			return
		}
	}
	likely := likelyField(m.Key, fields)
	if len(b.path) == 0 {
		b.misspelt = append(b.misspelt, likely)
	}
	advice := didYouMean(likely)
	if advice == "" {
		advice = "; the keys here are " + strings.Join(fieldNames(fields), ", ")
	}
	b.warn(m.Line, "unknown key %s is ignored%s", quoteKey(m.Key), advice)
}

// isComment recognises the ways in which people write comments in strict JSON.
func isComment(m jsonc.Member) bool {
	return strings.HasPrefix(m.Key, "//") || strings.HasPrefix(m.Key, "#") || m.Value.Kind == jsonc.String && textfmt.Fold(m.Key) == "comment"
}

// bindEntry adds a member to a map.
func (b *binder) bindEntry(m jsonc.Member, dst reflect.Value) {
	elem := reflect.New(dst.Type().Elem()).Elem()
	if m.Value.Kind == jsonc.Null || strings.HasPrefix(m.Key, "//") || elem.Kind() == reflect.Struct && isComment(m) {
		return
	}
	if dst.IsNil() {
		dst.Set(reflect.MakeMap(dst.Type()))
	}
	key := reflect.ValueOf(strings.TrimSpace(m.Key))
	if dst.MapIndex(key).IsValid() {
		b.warn(m.Line, "%s is given twice, and the last counts: remove one", quoteKey(m.Key))
	}
	faults := b.faults
	b.under(shownKey(m.Key), func() {
		if b.bind(m.Value, elem) {
			dst.SetMapIndex(key, elem)
		} else if elem.Kind() == reflect.Struct {
			b.faults = faults // a provider is whole without one of its models, but not without one of its headers
		}
	})
}

func (b *binder) bindSlice(v *jsonc.Value, dst reflect.Value) {
	items := v.Items
	if v.Kind == jsonc.String && dst.Type().Elem().Kind() == reflect.String {
		items = []*jsonc.Value{v}
	} else if !b.want(v, jsonc.Array) {
		return
	}
	for _, item := range items {
		elem := reflect.New(dst.Type().Elem()).Elem()
		ok := b.bind(item, elem)
		if ok && item.Kind != jsonc.Null {
			dst.Set(reflect.Append(dst, elem))
		}
	}
}

// bindScalar takes "5" for 5, which is what {env:…} expands to, and 5 for "5", which people write.
func (b *binder) bindScalar(v *jsonc.Value, dst reflect.Value) {
	kind := scalarKind(dst.Kind())
	if v.Kind == jsonc.Array || v.Kind == jsonc.Object {
		b.want(v, kind)
		return
	}
	text, ok := b.expand(v)
	if !ok {
		return
	}
	word := strings.ToLower(strings.TrimSpace(text))
	switch {
	case kind == jsonc.String:
		dst.SetString(text)
	case b.expander == nil && hasReference(text):
		// The value has a reference, so it is checked only once the file is trusted and the reference expanded.
	case kind == jsonc.Bool && (word == "true" || word == "false"):
		dst.SetBool(word == "true")
	case kind == jsonc.Bool:
		b.fault(v.Line, "expected true or false")
	default:
		b.bindNumber(v.Line, word, dst)
	}
}

func (b *binder) bindNumber(line int, text string, dst reflect.Value) {
	switch n, err := strconv.ParseFloat(text, 64); {
	case err != nil || math.IsNaN(n) || n < 0 || n > maxNumber:
		b.fault(line, "expected a number from 0 to %d, without a unit or separators", maxNumber)
	case dst.CanFloat():
		dst.SetFloat(n)
	case n != math.Trunc(n):
		b.fault(line, "expected a whole number")
	default:
		dst.SetInt(int64(n))
	}
}

func scalarKind(k reflect.Kind) jsonc.Kind {
	switch k {
	case reflect.String:
		return jsonc.String
	case reflect.Bool:
		return jsonc.Bool
	}
	return jsonc.Number
}
