package client

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"go.uber.org/zap"
)

const (
	methodElicit      = "elicitation/create"
	codeVisitRequired = -32042

	// abandonedTimeout is how long a cancelled call may still be the cause of a question.
	abandonedTimeout = 5 * time.Second
	// maxVisits is how many pages are remembered until the server reports them done.
	maxVisits = 64
	// visitTime is how long a refused call waits for that report, which a server need not send.
	visitTime = time.Minute

	noteAmbiguous = "A question from the server was declined: several sessions were using it, and it did not say whose call the question was for. If this call needed the answer, try it again."
	noteNobody    = "A question from the server was declined, because there is no way to ask the user here."
)

// Question is an elicitation.
type Question struct {
	Mode          string
	Message       string
	Schema        json.RawMessage `json:"requestedSchema"`
	URL           string
	ElicitationID string
}

// Answer is the user's.
type Answer struct {
	Action  string          `json:"action"`
	Content json.RawMessage `json:"content,omitempty"`
}

// visit is a page that the user was sent to.
type visit struct {
	id   string
	done func()
}

// guessCall finds a call to put a question to, when the transport does not say
// which caused it. That is safe only while all calls belong to one owner.
func (s *Session) guessCall() *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forgetAbandoned()
	owners := maps.Clone(s.abandoned)
	var latest *call
	for _, c := range s.calls {
		owners[c.Owner] = time.Time{}
		if latest == nil || c.token > latest.token {
			latest = c
		}
	}
	if len(owners) <= 1 {
		return latest
	}
	for _, c := range s.calls {
		c.setNote(noteAmbiguous)
	}
	return nil
}

// forgetAbandoned needs s.mu.
func (s *Session) forgetAbandoned() {
	maps.DeleteFunc(s.abandoned, func(_ int, at time.Time) bool { return time.Since(at) > abandonedTimeout })
}

func (s *Session) elicit(ctx context.Context, p json.RawMessage, c *call) (json.RawMessage, error) {
	var q Question
	if err := errors.Join(json.Unmarshal(p, &q), q.normalize()); err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	if c == nil {
		s.config.Log.Info("declined an MCP server's question that belongs to no single session")
		return json.Marshal(Answer{Action: "decline"})
	}
	return json.Marshal(s.ask(ctx, c, q, nil))
}

// normalize leaves either Schema or URL set.
func (q *Question) normalize() error {
	if q.Mode != "url" {
		q.URL, q.ElicitationID = "", ""
		if len(q.Schema) == 0 || q.Schema[0] != '{' {
			q.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		return nil
	}
	q.Schema = nil
	if u, err := url.Parse(q.URL); err != nil || u.Scheme != "https" && u.Scheme != "http" {
		return errors.New("the URL of an elicitation must start with https:// or http://")
	}
	return nil
}

// ask puts a question to the user of a call. If it names a page, visited is
// called when the server reports that page done.
func (s *Session) ask(ctx context.Context, c *call, q Question, visited func()) Answer {
	if c.Elicit == nil {
		c.setNote(noteNobody)
		return Answer{Action: "decline"}
	}
	if q.ElicitationID != "" {
		s.expectVisit(q.ElicitationID, c.ElicitDone, visited)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	defer context.AfterFunc(s.life, cancel)()
	var answer Answer
	err := context.Canceled
	c.waitOnUser(func() { answer, err = c.Elicit(ctx, q) })
	switch {
	case err != nil && ctx.Err() == nil:
		s.config.Log.Info("could not put an MCP server's question to the user", zap.Error(err))
		c.setNote(noteNobody)
		return Answer{Action: "decline"}
	case err != nil || answer.Action != "accept" && answer.Action != "decline":
		return Answer{Action: "cancel"}
	case answer.Action == "accept" && q.URL == "":
		return Answer{Action: "accept", Content: withDefaults(answer.Content, q.Schema)}
	}
	return Answer{Action: answer.Action}
}

// withDefaults fills in the fields of an accepted form that the user left alone.
func withDefaults(content, schema json.RawMessage) json.RawMessage {
	var form struct {
		Properties map[string]struct{ Default json.RawMessage }
	}
	var values map[string]json.RawMessage
	_ = json.Unmarshal(schema, &form) // an odd schema has fewer defaults
	if err := json.Unmarshal(content, &values); err != nil || values == nil {
		values = map[string]json.RawMessage{}
	}
	for name, field := range form.Properties {
		if values[name] == nil && field.Default != nil && string(field.Default) != "null" {
			values[name] = field.Default
		}
	}
	filled, _ := json.Marshal(values) // every value was just decoded
	return filled
}

func (s *Session) expectVisit(id string, onDone func(string), then func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.visits = append(s.visits[max(0, len(s.visits)-maxVisits+1):], visit{id, func() {
		if onDone != nil {
			onDone(id)
		}
		if then != nil {
			then()
		}
	}})
}

func (s *Session) visited(id string) {
	s.mu.Lock()
	i := slices.IndexFunc(s.visits, func(v visit) bool { return v.id == id })
	if i < 0 {
		s.mu.Unlock()
		return
	}
	done := s.visits[i].done
	s.visits = slices.Delete(s.visits, i, i+1)
	s.mu.Unlock()
	s.spawn(done)
}

// visitRequired sends the user to the pages that a refusal names, and reports
// whether the call is worth another try.
func (s *Session) visitRequired(c *call, err error) bool {
	var data struct{ Elicitations []Question }
	refusal, _ := errors.AsType[*rpcError](err)
	if err := json.Unmarshal(refusal.data, &data); err != nil || len(data.Elicitations) == 0 || len(data.Elicitations) > maxVisits {
		return false
	}
	for _, q := range data.Elicitations {
		q.Mode = "url"
		if err := q.normalize(); err != nil {
			return false
		}
		if visited := s.awaitVisit(c, q); !visited {
			return false
		}
	}
	return true
}

func (s *Session) awaitVisit(c *call, q Question) bool {
	wait, visited := context.WithCancel(c.ctx)
	defer visited()
	if s.ask(c.ctx, c, q, visited).Action != "accept" {
		return false
	}
	c.waitOnUser(func() {
		select {
		case <-wait.Done():
		case <-s.life.Done():
		case <-time.After(min(visitTime, c.Timeout)):
		}
	})
	return c.ctx.Err() == nil
}
