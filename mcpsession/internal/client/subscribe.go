package client

import (
	"context"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bulkhead/mcpsession/internal/wire"
)

const (
	methodListen = "subscriptions/listen"
	// subscribeTime is how long connecting waits for a subscription to be confirmed.
	subscribeTime = time.Second
	// maxSubscriptions is how many subscriptions in a row may last less than stableSubscription.
	maxSubscriptions   = 5
	stableSubscription = 10 * time.Second
)

// filter names the changes that a subscription reports.
type filter = mcp.NotificationSubscriptions

func listsOf(f filter) (lists Lists) {
	for kind, on := range map[Lists]bool{Tools: f.ToolsListChanged, Prompts: f.PromptsListChanged, Resources: f.ResourcesListChanged} {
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
		s.setOnConfirm(onConfirm)
		opened := time.Now()
		_, err := request(s.life, s, &exchange{}, s.listen, wanted)
		s.setOnConfirm(nil)
		confirmed()
		if time.Since(opened) > stableSubscription {
			short = 0
		}
		if IsUnknownMethod(err) {
			return
		}
		if err := wire.Sleep(s.life, time.Second<<short); err != nil {
			return
		}
		onConfirm = func() { s.config.Stale(allLists) } // something may have changed in the gap
	}
}

// listen sends subscriptions/listen, for which the SDK's session has no exported method.
func (s *Session) listen(ctx context.Context, wanted filter) (mcp.Result, error) {
	params := &mcp.SubscriptionsListenParams{Meta: s.discoveryMeta, Notifications: &wanted}
	return s.sendBySDK(ctx, methodListen, &mcp.ClientRequest[*mcp.SubscriptionsListenParams]{Session: s.sdk, Params: params})
}

// setOnConfirm sets what to call when the server confirms the subscription. Until then nothing counts as subscribed.
func (s *Session) setOnConfirm(then func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onConfirm, s.subscribed = then, 0
}

func (s *Session) confirm(granted filter) {
	s.mu.Lock()
	then := s.onConfirm
	if then != nil {
		s.subscribed = listsOf(granted)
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
		s.complete(id, nil, errors.New("the server ended the subscription"))
	}
}
