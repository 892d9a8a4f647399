package httpapi

import (
	"net/http"

	"bulkhead/engine"
)

type promptBody struct {
	Text   string         `json:"text,omitempty"`
	Blocks []engine.Block `json:"blocks,omitempty" jsonschema:"Images, files and more text, which follow text."`
}

func (p promptBody) blocks() []engine.Block {
	if p.Text == "" {
		return p.Blocks
	}
	return append([]engine.Block{engine.Text(p.Text)}, p.Blocks...)
}

type accepted struct {
	Cursor engine.Cursor `json:"cursor" jsonschema:"The turn's events are those after this cursor, up to turn_ended."`
}

func (a *api) prompt(r *http.Request, in promptBody) (accepted, error) {
	s, release, err := a.use(r)
	if err != nil {
		return accepted{}, err
	}
	defer release()
	cursor, err := s.Prompt(r.Context(), in.blocks()...)
	return accepted{cursor}, err
}

func (a *api) steer(r *http.Request, in promptBody) error {
	s, err := a.session(r)
	if err != nil {
		return ifClosed(err, refuse(codeIdle, "the session is closed, so no turn is running: send a prompt"))
	}
	return s.Steer(in.blocks()...)
}

func (a *api) cancel(r *http.Request, _ none) error {
	s, err := a.session(r)
	if err != nil {
		return ifClosed(err, nil)
	}
	s.Cancel()
	return nil
}

type requestList struct {
	Requests []engine.Request `json:"requests"`
}

func (a *api) listRequests(r *http.Request, _ none) (requestList, error) {
	s, err := a.session(r)
	if err != nil {
		return requestList{[]engine.Request{}}, ifClosed(err, nil)
	}
	return requestList{list(s.Requests())}, nil
}

func (a *api) answer(r *http.Request, in engine.Answer) error {
	s, err := a.session(r)
	if err != nil {
		return ifClosed(err, refuse(codeNoRequest, "the session is closed, which ended its requests"))
	}
	return s.Answer(r.PathValue("request"), in)
}

type commandList struct {
	Commands []engine.Command `json:"commands"`
}

func (a *api) listCommands(r *http.Request, _ none) (commandList, error) {
	s, release, err := a.use(r)
	if err != nil {
		return commandList{}, err
	}
	defer release()
	return commandList{list(s.Commands())}, nil
}
