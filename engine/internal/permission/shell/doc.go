// Package shell works out what a command line would do, without running it. It only describes, and decides nothing.
//
// [Parse] returns a [Script]: every simple command in a bash command, and every file that a redirection opens. For
//
//	cd db && sudo rm -r old > log
//
// the commands are "cd db", "sudo rm -r old" and "rm -r old". The last has an [Access] that writes db/old and all below
// it, and a [Redirection] writes log. Text that cannot be understood is never an error: it gives a [Command] that is
// marked Opaque.
//
// Parsing goes in this order:
//
//   - statement.go walks the syntax tree, while state.go and cd.go follow the shell's variables and folder.
//   - word.go removes quotes, and expand.go expands variables and patterns. It reads folders to do so.
//   - invocation.go tells options from operands, using the table of programs in program.go.
//   - inner.go and embedded.go find the commands that other programs run, as sudo, xargs and awk do.
//   - files.go finds the files that each command reads and changes.
//   - constant.go and plain.go see through constant substitutions, and through harmless variables and wrappers.
//   - auxiliary.go and key.go relate each command to those around it.
//
// To teach the package a program, add it to program.go, and to prefix.go if it is safe to allow with any arguments.
// [ParsePowerShell] understands only plain words and pipes.
package shell
