package codemode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"bulkhead/internal/proc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func keeper(t testing.TB) *proc.Keeper {
	k := proc.NewKeeper()
	t.Cleanup(k.Close)
	return k
}

// script returns a script whose tools echo their arguments, fail, or wait to be cancelled.
func script(code string) Script {
	return Script{
		Code: code,
		Tools: []Tool{
			{Server: "db", Name: "echo"}, {Server: "db", Name: "fail"}, {Server: "db", Name: "hang"},
			{Server: "my-hub", Name: "list_issues", Description: "List them."},
		},
		Call: func(ctx context.Context, _, name string, args json.RawMessage) (json.RawMessage, error) {
			switch name {
			case "fail":
				return nil, errors.New("denied by a rule")
			case "hang":
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return args, nil
		},
	}
}

func TestOutputs(t *testing.T) {
	k := keeper(t)
	for code, want := range map[string]string{
		`return (await tools.db.echo({n: 41})).n + 1 // comment`:                                                                        "42",
		`console.log("a", {b: [1]}); return "é😀"`:                                                                                       "a {\"b\":[1]}\né😀",
		`return await tools["my-hub"].list_issues()`:                                                                                    "{}",
		`return Object.keys(tools.db).concat("x" in tools)`:                                                                             `["echo","fail","hang",false]`,
		`try { await tools.db.fail() } catch (e) { return e.message }`:                                                                  "tools.db.fail: denied by a rule",
		`tools.db.echo({}).then(() => console.log("late")); return "now"`:                                                               "now\nlate",
		`tools.db.fail(); return`:                                                                                                       "Not awaited, and failed: Error: tools.db.fail: denied by a rule (line 1)",
		`const p = tools.db.echo({a: 1}); await tools.db.echo(); return search("issue") + (await p).a`:                                  "// List them.\ntools[\"my-hub\"].list_issues({})1",
		`const s = {}, o = {m: new Map([["k", 1n]]), p: Promise.resolve(), s: [s, s]}; o.o = o; return o`:                               `{"m":{"k":"1"},"p":"[a promise: await it]","s":[{},{}],"o":"[circular]"}`,
		`clearTimeout(setTimeout(() => console.log("no"))); setTimeout(() => {}, 1e9); return new Promise(r => setTimeout(r, 1, "up"))`: "up",
		`return [typeof require, typeof process, typeof fetch, typeof call].join()`:                                                     "undefined,undefined,undefined,undefined",
		`const n = 1`: "(no output: the script returned and logged nothing)",
	} {
		if got, err := Run(t.Context(), k, script(code)); err != nil || got != want {
			t.Errorf("%s\ngot  %q, %v\nwant %q", code, got, err, want)
		}
	}
}

func TestLastExpressionIsTheResult(t *testing.T) {
	k := keeper(t)
	for code, want := range map[string]string{
		`1 + 1`:                                  "2",
		`"text"`:                                 "text",
		`await tools.db.echo({a: 1});; // done`:  `{"a":1}`,
		`tools.db.echo({a: 1}).then((r) => r.a)`: "1",
		"const r = await tools.db.echo({a: 1})\nr /* it */":          `{"a":1}`,
		`(async () => { return (await tools.db.echo({a: 1})).a })()`: "1",
		`main(); async function main() { return 1 }`:                 "1",
		`({a: 1})`:                          `{"a":1}`,
		`if (false) { 1 } else if (true) 2`: "2",
		`try { await tools.db.fail() } catch { "failed" } finally { 3 }`: "failed",
		`console.log("a")`:                       "a",
		`console.log("a"); setTimeout(() => {})`: "a",
		`if (true) return 1; 2`:                  "1",
		`for (const n of [1, 2]) console.log(n)`: "1\n2",
	} {
		if got, err := Run(t.Context(), k, script(code)); err != nil || got != want {
			t.Errorf("%s\ngot  %q, %v\nwant %q", code, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	k := keeper(t)
	for code, want := range map[string]string{
		" ":                            "code is empty",
		strings.Repeat(";", maxCode+1): "longer than 1 MiB",
		"\nconst n: number = 1":        "script:2:8",
		"\n\nnull.x":                   "(line 3)",
		"\nawait tools.db.fail()":      "Error: tools.db.fail: denied by a rule (line 2)",
		`throw {code: 7}`:              `{"code":7}`,
		`tools.my_hub.list_issues()`:   `no server "my_hub"; write tools[server][tool], with a server such as "my-hub"`,
		`tools.nowhere.x()`:            `such as "db", "my-hub"`,
		`tools.db_echo()`:              "as in tools.db.echo",
		`tools.db.migrate()`:           "finds those that it has",
		"1\n\ntools.db.fail()":         "denied by a rule (line 3)",
		"let a\nlet a":                 "script:2:",
		`tools.db.ecko()`:              `db has no tool "ecko" available; the nearest are "echo"`,
		`await tools.db.echo("text")`:  "takes one object",
		`await new Promise(() => {})`:  "nothing can settle",
		`(function f() { f() })()`:     fmt.Sprint("nest more than ", maxDepth),
		`}); ({`:                       "closes a brace",
		`setTimeout(() => null.x); await new Promise(r => setTimeout(r, 9))`: "TypeError",
		`await Promise.all([tools.db.hang(), tools.db.fail()])`:              "1 were cancelled",
		fmt.Sprintf(`await tools.db.echo({s: "x".repeat(%d)})`, maxArgs):     "larger than 8 MiB",
	} {
		if _, err := Run(t.Context(), k, script(code)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s\ngot %v, want %q", code, err, want)
		}
	}
}

func TestSourceMapCommentsReadNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "private")
	if err := os.WriteFile(path, []byte("not a source map"), 0o600); err != nil {
		t.Fatal(err)
	}
	code := fmt.Sprintf(`return eval("1\n//# sourceMappingURL=file://%s")`, filepath.ToSlash(path))
	if got, err := Run(t.Context(), keeper(t), script(code)); got != "1" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCallsRunInParallelUpToTheLimit(t *testing.T) {
	var running, most atomic.Int32
	full := make(chan struct{})
	open := sync.OnceFunc(func() { close(full) })
	s := script(`return (await Promise.all(Array.from({length: 100}, (_, i) => tools.db.echo({i})))).every((r, i) => r.i === i)`)
	s.Call = func(_ context.Context, _, _ string, args json.RawMessage) (json.RawMessage, error) {
		defer running.Add(-1)
		if n := running.Add(1); n > maxParallel {
			most.Store(n)
		} else if n == maxParallel {
			open()
		}
		<-full
		return args, nil
	}
	if got, err := Run(t.Context(), keeper(t), s); got != "true" || most.Load() != 0 {
		t.Errorf("got %q, %v; %d at once", got, err, most.Load())
	}
}

func TestCallLimit(t *testing.T) {
	calls := 0
	s := script(`for (;;) try { await tools.db.echo() } catch {}`)
	var mu sync.Mutex
	s.Call = func(context.Context, string, string, json.RawMessage) (json.RawMessage, error) {
		mu.Lock()
		defer mu.Unlock()
		calls++
		return nil, nil
	}
	if _, err := Run(t.Context(), keeper(t), s); err == nil || !strings.Contains(err.Error(), "more than 1000 tool calls") || calls != maxCalls {
		t.Errorf("%v after %d calls", err, calls)
	}
}

func TestOutputLimit(t *testing.T) {
	got, err := Run(t.Context(), keeper(t), script(`for (let i = 0; i < 30; i++) console.log("é".repeat(50000))`))
	if err != nil || len(got) > maxOutput+100 || !strings.HasSuffix(got, "é…\n[The output is cut at 1 MiB.]") {
		t.Errorf("%d bytes, %v", len(got), err)
	}
}

func TestTimeAndMemoryLimits(t *testing.T) {
	k := keeper(t)
	short, small := limits{200 * time.Millisecond, maxMemory}, limits{maxTime, 32 << 20}
	for code, l := range map[string]limits{
		`for (;;) {}`:                                                     short,
		`/^(?=(a+)+b)/.test("a".repeat(60))`:                              short,
		`await new Promise(r => setTimeout(r, 1e12))`:                     short,
		`const all = []; for (;;) all.push("x".repeat(1e6) + all.length)`: small,
		`const big = new ArrayBuffer(1e8); for (;;) big.byteLength`:       small,
	} {
		want := map[limits]string{short: short.outOfTime(), small: small.outOfMemory()}[l]
		if _, err := run(t.Context(), k, script(code), l); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", code, err, want)
		}
	}
}

func TestWaitingForACallIsNotCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, failed := &watchdog{waiting: make(chan bool)}, make(chan time.Time, 1)
		go w.run(limits{time.Second, 1 << 40}, func(string) { failed <- time.Now() })
		start := time.Now()
		w.pause()
		time.Sleep(time.Hour)
		w.resume()
		if got := (<-failed).Sub(start).Round(time.Second); got != time.Hour+time.Second {
			t.Errorf("stopped after %v", got)
		}
	})
}

func TestCancelStopsTheScriptAndWaitsForItsCalls(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var returned atomic.Bool
	s := script(`console.log("so far"); tools.db.hang(); await new Promise(r => setTimeout(r)); for (;;) {}`)
	s.Call = func(ctx context.Context, _, _ string, _ json.RawMessage) (json.RawMessage, error) {
		defer returned.Store(true)
		cancel()
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if got, err := Run(ctx, keeper(t), s); got != "so far" || !errors.Is(err, context.Canceled) || !returned.Load() {
		t.Errorf("got %q, %v; the call returned: %v", got, err, returned.Load())
	}
}

func BenchmarkRun(b *testing.B) {
	k := keeper(b)
	for name, code := range map[string]string{"call": `return tools.s1.get_item_1({})`, "search": `return search("item 7")`} {
		s := script(code)
		s.Tools = catalog(1000, 10)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Run(b.Context(), k, s); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
