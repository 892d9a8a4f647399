package codemode

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// watchdog ends a script that is past its limits. It watches from a goroutine of its own, because the interpreter's
// interrupt is not looked at within one long operation, such as a regular expression.
type watchdog struct{ waiting chan bool }

func watch(l limits, fail func(why string)) *watchdog {
	// Garbage is collected well before the limit, so that only what a script holds on to counts.
	debug.SetMemoryLimit(int64(l.Memory / 2))
	w := &watchdog{waiting: make(chan bool)}
	go w.run(l, fail)
	return w
}

// pause stops the clock, and the polling, while the script waits for a tool.
func (w *watchdog) pause()  { w.waiting <- true }
func (w *watchdog) resume() { w.waiting <- false }

func (w *watchdog) run(l limits, fail func(string)) {
	const interval = 5 * time.Millisecond
	memory := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	deadline := time.Now().Add(l.Time)
	for {
		select {
		case <-w.waiting:
			left := time.Until(deadline)
			<-w.waiting
			deadline = time.Now().Add(left)
		case <-time.After(interval):
		}
		if time.Now().After(deadline) {
			fail(l.outOfTime())
			return
		}
		metrics.Read(memory)
		if memory[0].Value.Uint64()+memory[1].Value.Uint64() > l.Memory {
			fail(l.outOfMemory())
			return
		}
	}
}
