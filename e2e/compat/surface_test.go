package compat

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"
)

// surface describes a package's exported API in lines, such that a change that could break a program loses a line, and a
// mere addition loses none.
func surface(pkg *types.Package) []string {
	d := &describer{seen: map[*types.TypeName]bool{}, promised: map[*types.Package]bool{pkg: true}}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			d.object(pkg.Name()+"."+name, object)
		}
	}
	return d.lines
}

func ours(pkg *types.Package) bool { return strings.HasPrefix(pkg.Path(), "bulkhead/") }

type describer struct {
	lines []string
	seen  map[*types.TypeName]bool
	// promised has the package, and the internal ones that its aliases open to other programs.
	promised map[*types.Package]bool
}

func (d *describer) add(format string, args ...any) {
	d.lines = append(d.lines, strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (d *describer) object(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		d.add("%s const %s = %s", name, d.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		d.add("%s var %s", name, d.spell(object.Type()))
	case *types.Func:
		d.add("%s %s", name, d.spell(object.Type()))
	case *types.TypeName:
		if object.IsAlias() {
			if t, ok := types.Unalias(object.Type()).(*types.Named); ok && t.Obj().Pkg() != nil {
				d.promised[t.Obj().Pkg()] = ours(t.Obj().Pkg())
			}
			d.add("%s = %s", name, d.spell(types.Unalias(object.Type())))
		} else if !d.seen[object] {
			d.seen[object] = true
			d.named(name, object.Type().(*types.Named))
		}
	}
}

func (d *describer) named(name string, t *types.Named) {
	kind := "struct"
	if fields, ok := t.Underlying().(*types.Struct); ok {
		d.fields(name, fields, map[*types.Struct]bool{})
		if types.Comparable(t) && fields.NumFields() > 0 && allExported(fields) {
			d.add("%s is comparable", name)
		}
	} else {
		kind = d.spell(t.Underlying()) // An interface is one line, since a new method breaks those who implement it.
	}
	d.add("%s type%s %s", name, d.typeParams(t.TypeParams()), kind)
	// A value's method has both lines, so that it may not come to need a pointer.
	for receiver, of := range map[string]types.Type{"value method": t, "method": types.NewPointer(t)} {
		for method := range types.NewMethodSet(of).Methods() {
			if method.Obj().Exported() {
				d.add("%s.%s %s %s", name, method.Obj().Name(), receiver, d.spell(method.Type()))
			}
		}
	}
}

func allExported(s *types.Struct) bool {
	for field := range s.Fields() {
		if !field.Exported() {
			return false
		}
	}
	return true
}

// fields lists a struct's fields, and those that it gains by embedding. A tag counts: it is the field's name in JSON.
func (d *describer) fields(name string, s *types.Struct, within map[*types.Struct]bool) {
	within[s] = true
	for i := range s.NumFields() {
		field := s.Field(i)
		if field.Exported() {
			d.add("%s.%s field %s %s", name, field.Name(), d.spell(field.Type()), s.Tag(i))
		}
		inner := field.Type()
		if pointer, ok := inner.(*types.Pointer); ok {
			inner = pointer.Elem()
		}
		if inner, ok := inner.Underlying().(*types.Struct); ok && field.Embedded() && !within[inner] {
			d.fields(name, inner, within)
		}
	}
}

// spell writes a type without the names of parameters, which no caller depends on. It also describes each promised
// type that it meets, since a program can use one that it cannot name: through an alias, a field or a result.
func (d *describer) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		name := t.Obj().Name()
		if pkg := t.Obj().Pkg(); pkg != nil {
			if name = pkg.Path() + "." + name; ours(pkg) {
				name = pkg.Name() + "." + t.Obj().Name()
			}
			if d.promised[pkg] {
				d.object(name, t.Obj())
			}
		}
		var args []string
		for arg := range t.TypeArgs().Types() {
			args = append(args, d.spell(arg))
		}
		return name + enclose("[", args, "]")
	case *types.Signature:
		params := d.tuple(t.Params())
		if last := len(params) - 1; t.Variadic() {
			params[last] = "..." + strings.TrimPrefix(params[last], "[]")
		}
		return "func" + d.typeParams(t.TypeParams()) + "(" + strings.Join(params, ", ") + ")" + enclose(" (", d.tuple(t.Results()), ")")
	case *types.Interface:
		if !t.IsMethodSet() {
			return t.String()
		}
		var methods []string
		for method := range t.Methods() {
			methods = append(methods, method.Name()+strings.TrimPrefix(d.spell(method.Type()), "func"))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Map:
		return "map[" + d.spell(t.Key()) + "]" + d.spell(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + d.spell(t.Elem())
	default:
		return t.String()
	}
}

func (d *describer) tuple(t *types.Tuple) (spelled []string) {
	for v := range t.Variables() {
		spelled = append(spelled, d.spell(v.Type()))
	}
	return spelled
}

func (d *describer) typeParams(list *types.TypeParamList) string {
	var params []string
	for param := range list.TypeParams() {
		params = append(params, param.String()+" "+d.spell(param.Constraint()))
	}
	return enclose("[", params, "]")
}

func enclose(left string, items []string, right string) string {
	if len(items) == 0 {
		return ""
	}
	return left + strings.Join(items, ", ") + right
}

func TestSurfaceTellsBreaksFromAdditions(t *testing.T) {
	const source = `package p
		const Limit = 1
		var Err error
		func Open(name string, flags ...int) (*File, error) { return nil, nil }
		type File struct { Name string "json:\"name\""; base; hidden int }
		type base struct { Size int }
		func (File) Close() {}
		type Point struct { X int }
		type Conn interface { Read() }
		type Rule = rule
		type rule struct { Action string; Effect effect }
		type effect string`
	describe := func(source string) []string {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "p.go", source, 0)
		if err != nil {
			t.Fatal(err)
		}
		pkg, err := new(types.Config).Check("bulkhead/p", files, []*ast.File{file}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return surface(pkg)
	}
	before := describe(source)
	for _, c := range []struct{ from, to, want string }{
		{"name string", "path string", "nothing"},
		{"hidden int", "hidden []int", "nothing"},
		{"hidden int", "Shown int", "an addition"},
		{"Action string", "Action, Resource string", "an addition"},
		{"var Err error", "", "a break"},
		{"Limit = 1", "Limit = 2", "a break"},
		{"...int", "[]int", "a break"},
		{`\"name\"`, `\"title\"`, "a break"},
		{"Size int", "Size int64", "a break"},
		{"(File) Close", "(*File) Close", "a break"},
		{"X int", "X int; Tags []string", "a break"},
		{"Read()", "Read(); Write()", "a break"},
		{"Action string", "Verb string", "a break"},
		{"effect string", "effect int", "a break"},
	} {
		after, got := describe(strings.Replace(source, c.from, c.to, 1)), "nothing"
		if len(without(before, after)) > 0 {
			got = "a break"
		} else if len(without(after, before)) > 0 {
			got = "an addition"
		}
		if got != c.want {
			t.Errorf("%q to %q counts as %s, want %s", c.from, c.to, got, c.want)
		}
	}
}
