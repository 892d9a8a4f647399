package client

import (
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"bulkhead/mcpsession/internal/wire"
)

const (
	methodListen = "subscriptions/listen"
	// subscribeTime is how long connecting waits for a subscription to be confirmed.
	subscribeTime = time.Second
	// maxSubscriptions is how many in a row may end before they count as steady.
	maxSubscriptions = 5
	steady           = 10 * time.Second
)

// filter names the changes that a subscription is to report.
type filter struct {
	Tools     bool `json:"toolsListChanged,omitempty"`
	Prompts   bool `json:"promptsListChanged,omitempty"`
	Resources bool `json:"resourcesListChanged,omitempty"`
}

func (f filter) lists() (lists Lists) {
	for kind, on := range map[Lists]bool{Tools: f.Tools, Prompts: f.Prompts, Resources: f.Resources} {
		if on {
			lists |= kind
		}
	}
	return lists
}

// Subscribed returns the lists whose changes an open subscription reports.
func (s *Session) Subscribed() Lists {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.subscribed
}

// subscribe keeps a subscription open. It gives up on a server that refuses it
// or keeps ending it at once.
func (s *Session) subscribe(wanted filter, confirmed func()) {
	defer confirmed()
	onConfirm := confirmed
	for short := 0; short < maxSubscriptions; short++ {
		s.awaitConfirmation(onConfirm)
		opened := time.Now()
		_, err := s.request(s.life, &exchange{method: methodListen}, &params{Notifications: &wanted})
		s.awaitConfirmation(nil)
		confirmed()
		if time.Since(opened) > steady {
			short = 0
		}
		if IsUnknownMethod(err) || !wire.Sleep(s.life, time.Second<<short) {
			return
		}
		onConfirm = func() { s.config.Stale(allLists) } // something may have changed in the gap
	}
}

func (s *Session) awaitConfirmation(then func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listening, s.subscribed = then, 0
}

func (s *Session) confirm(granted filter) {
	s.mu.Lock()
	then := s.listening
	if then != nil {
		s.subscribed = granted.lists()
	}
	s.mu.Unlock()
	if then != nil {
		then()
	}
}

// unsubscribed ends the subscription with that id, if there is one. It is the
// only request of ours that a server may cancel.
func (s *Session) unsubscribed(id jsonrpc.ID) {
	s.mu.Lock()
	ex := s.exchanges[id]
	s.mu.Unlock()
	if ex != nil && ex.method == methodListen {
		s.settle(id, nil, errors.New("the server ended the subscription"))
	}
}
