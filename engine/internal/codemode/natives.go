package codemode

import (
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"time"
)

// The functions here are all that the prelude can reach outside the interpreter. They take and return only strings and
// numbers, so that no Go value is ever exposed to a script.

// call queues a tool call, and returns why not if it is refused.
func (r *runner) call(id int, server, name, args string) (refusal string) {
	r.calls++
	if r.calls > maxCalls {
		r.fail(fmt.Sprintf("the script tried to make more than %d tool calls, and was stopped; split the work", maxCalls))
	}
	switch {
	case len(args) > maxArgs:
		return fmt.Sprintf("the arguments of %s are larger than %d MiB", accessor(server, name), maxArgs>>20)
	case !json.Valid([]byte(args)) || args[0] != '{':
		return accessor(server, name) + " takes one object of named arguments"
	}
	r.queued = append(r.queued, request{Op: opCall, ID: id, Server: server, Name: name, Args: json.RawMessage(args)})
	return ""
}

func (r *runner) setTimer(id int, ms int32) {
	due := time.Now().Add(time.Duration(ms) * time.Millisecond)
	i := sort.Search(len(r.timers), func(i int) bool { return r.timers[i].due.After(due) })
	r.timers = slices.Insert(r.timers, i, timer{id, due})
}

func (r *runner) search(query string, limit int) string {
	return r.ask(request{Op: opSearch, Text: clip(query, maxQuery), Limit: limit})
}

func (r *runner) suggest(server, name string) string {
	return r.ask(request{Op: opSuggest, Server: clip(server, maxQuery), Name: clip(name, maxQuery)})
}

// ask waits for the host's answer, and keeps for later the results of calls that arrive first.
func (r *runner) ask(req request) string {
	r.send(req)
	for {
		a := <-r.responses
		if a.ID == 0 {
			return a.Text
		}
		r.deferred = append(r.deferred, a)
	}
}

// print adds a line to the output. A script that prints too much goes on, since it may be halfway through its work.
func (r *runner) print(line string) {
	room := maxOutput - r.printed
	if room < 0 {
		return
	}
	r.printed += len(line) + 1
	if r.printed > maxOutput {
		line = clip(line, room) + fmt.Sprintf("\n[The output is cut at %d MiB.]", maxOutput>>20)
	}
	r.send(request{Op: opPrint, Text: line})
}
