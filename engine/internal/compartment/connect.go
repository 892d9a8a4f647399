package compartment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"bulkhead/engine/internal/permission"
	"bulkhead/internal/rule"
)

// ErrUnanswered is a Gatekeeper's error for a question that was withdrawn. The next connection asks again.
var ErrUnanswered = errors.New("the question was withdrawn before the user answered")

// Gatekeeper decides the connections of one command.
type Gatekeeper interface {
	// Decide judges by the rules as they are now.
	Decide(connection permission.Need) permission.Decision
	// Ask returns nil if the user allows the connection.
	Ask(ctx context.Context, connection permission.Need) error
}

// behindWall returns the need of this command to make a connection.
func (r *Run) behindWall(connection permission.Need) permission.Need {
	return permission.Behind(r.Wall, []permission.Need{connection})[0]
}

// localPorts returns the ports of the host's loopback that the command reaches without the proxy. With a loopback of its own,
// only those count on which the host listens, so that the others stay free for the command's own servers.
func (r *Run) localPorts() []int {
	listening := sync.OnceValue(listeningPorts)
	ports := r.plan.policy.LocalPorts(r.plan.opened, listening)
	return slices.DeleteFunc(ports, func(port int) bool {
		connection := permission.Connection(permission.Localhost, port)
		if !slices.Contains(r.plan.opened, connection) && r.plan.policy.Decide(r.behindWall(connection)).Effect != rule.Allow {
			return true
		}
		// A port that is forwarded from this compartment is its own, and a relay would lead in a circle.
		return r.plan.tier.HasLoopback() && (!slices.Contains(listening(), port) || r.compartment.ports.isForwarded(port))
	})
}

// judge is the command's gateway.Judge.
func (r *Run) judge(ctx context.Context, connection permission.Need) error {
	var err error
	switch decision := r.gatekeeper.Decide(r.behindWall(connection)); {
	case decision.Effect == rule.Deny:
		err = errors.New(decision.Reason)
	case decision.Effect == rule.Ask && !slices.Contains(r.plan.opened, connection):
		err = r.askOnce(ctx, connection)
	}
	if err == nil {
		return nil
	}
	note := fmt.Sprintf("The sandbox refused the connection to %s: %v.", connection.Resource, err)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.refused) < maxRefusals && !slices.Contains(r.refused, note) {
		r.refused = append(r.refused, note)
		r.compartment.refusals.add(allowing(connection.Action, connection.Resource))
	}
	return fmt.Errorf("no connection to %s: %w", connection.Resource, err)
}

func (r *Run) askOnce(ctx context.Context, connection permission.Need) error {
	r.mu.Lock()
	answer := r.answers[connection.Resource]
	if answer == nil {
		answer = sync.OnceValue(func() error { return r.gatekeeper.Ask(ctx, r.behindWall(connection)) })
		r.answers[connection.Resource] = answer
	}
	r.mu.Unlock()
	err := answer()
	if errors.Is(err, ErrUnanswered) {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.answers, connection.Resource)
	}
	return err
}
