package codemode

import (
	"errors"
	"fmt"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

// compile returns a program whose value is an async function with code as its body. If code ends in an expression, the
// function returns that, as a console would.
func compile(code string) (*goja.Program, error) {
	// The body starts on the first line, so that errors give the model's own line numbers.
	tree, err := goja.Parse("script", "(async function () {"+code+"\n})", parser.WithDisableSourceMaps)
	if err != nil {
		return nil, notJavaScript(err)
	}
	function := soleFunction(tree)
	if function == nil {
		return nil, errors.New("code closes a brace that it did not open")
	}
	returnLast(function.Body.List)
	program, err := goja.CompileAST(tree, false)
	if err != nil {
		return nil, notJavaScript(err)
	}
	return program, nil
}

func notJavaScript(err error) error {
	return fmt.Errorf("%w. code must be plain JavaScript, without types or imports", err)
}

// soleFunction returns the function that is all of tree, or nil.
func soleFunction(tree *ast.Program) *ast.FunctionLiteral {
	statement, ok := tree.Body[0].(*ast.ExpressionStatement)
	if !ok || len(tree.Body) > 1 {
		return nil
	}
	function, _ := statement.Expression.(*ast.FunctionLiteral)
	return function
}

// returnLast turns the last statement that runs into a return of its value.
func returnLast(statements []ast.Statement) {
	for i := len(statements) - 1; i >= 0; i-- {
		switch statements[i].(type) {
		case *ast.EmptyStatement, *ast.FunctionDeclaration:
		case *ast.BlockStatement:
			return // {a, b} is meant as an object, and b is not its value
		default:
			statements[i] = returning(statements[i])
			return
		}
	}
}

// returning turns an expression into a return, and does so at the end of each branch of an if or a try.
func returning(statement ast.Statement) ast.Statement {
	switch s := statement.(type) {
	case *ast.ExpressionStatement:
		if !setsTimer(s.Expression) {
			return &ast.ReturnStatement{Return: s.Idx0(), Argument: s.Expression}
		}
	case *ast.BlockStatement:
		returnLast(s.List)
	case *ast.IfStatement:
		s.Consequent, s.Alternate = returning(s.Consequent), returning(s.Alternate)
	case *ast.TryStatement:
		returnLast(s.Body.List)
		if s.Catch != nil {
			returnLast(s.Catch.Body.List)
		}
	}
	return statement
}

// setsTimer reports whether e is a call of setTimeout, whose value would only puzzle the model.
func setsTimer(e ast.Expression) bool {
	call, ok := e.(*ast.CallExpression)
	if !ok {
		return false
	}
	callee, ok := call.Callee.(*ast.Identifier)
	return ok && callee.Name == "setTimeout"
}
