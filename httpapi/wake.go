package httpapi

import "sync"

// wakers tells the streams of a closed session to look at it again.
type wakers struct {
	mu      sync.Mutex // guards waiting
	waiting map[chan struct{}]string
}

// listen returns a channel that gets a value after each wake of that session, until stop is called.
func (w *wakers) listen(id string) (woken <-chan struct{}, stop func()) {
	c := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting == nil {
		w.waiting = map[chan struct{}]string{}
	}
	w.waiting[c] = id
	return c, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.waiting, c)
	}
}

func (w *wakers) wake(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for c, session := range w.waiting {
		if session == id && len(c) == 0 {
			c <- struct{}{}
		}
	}
}
