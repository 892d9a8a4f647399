package httpapi

import (
	"encoding/json"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"bulkhead/engine"
	"bulkhead/fixtures/scripted"
	"bulkhead/fixtures/strictjson"
)

// contract is the served OpenAPI document, as a judge of exchanges.
type contract struct {
	document
	mux *http.ServeMux

	mu        sync.Mutex // guards the maps
	resolved  map[string]*jsonschema.Resolved
	succeeded map[string]bool
}

func newContract(t *testing.T, text []byte) *contract {
	t.Helper()
	c := &contract{mux: http.NewServeMux(), resolved: map[string]*jsonschema.Resolved{}, succeeded: map[string]bool{}}
	if err := json.Unmarshal(text, &c.document); err != nil {
		t.Fatal(err)
	}
	for path, operations := range c.Paths {
		for method := range operations {
			c.mux.Handle(strings.ToUpper(method)+" "+path, http.NotFoundHandler())
		}
	}
	return c
}

func (c *contract) check(t *testing.T, r *http.Request, body string, a answer) {
	t.Helper()
	if err := strictjson.Check(a.body); err != nil && len(a.body) > 0 {
		t.Errorf("the answer to %s %s: %v", r.Method, r.URL.Path, err)
	}
	_, pattern := c.mux.Handler(r)
	method, path, _ := strings.Cut(pattern, " ")
	op, ok := c.Paths[path][strings.ToLower(method)]
	if !ok {
		if a.status < http.StatusBadRequest && r.Method != http.MethodOptions {
			t.Errorf("%s %s is served, but is not in the document", r.Method, r.URL.Path)
		}
		return
	}
	response, ok := op.Responses[strconv.Itoa(a.status)]
	if a.status >= http.StatusBadRequest {
		response = op.Responses["default"]
	} else if !ok {
		t.Errorf("%s gave %d, which is not in the document", op.ID, a.status)
	} else {
		c.mu.Lock()
		c.succeeded[op.ID] = true
		c.mu.Unlock()
		if op.Body != nil && json.Valid([]byte(body)) {
			c.validate(t, op.ID+"'s request", op.Body.Content["application/json"].Schema, []byte(body))
		}
	}
	if len(a.body) > 0 || response.Content != nil {
		c.validate(t, op.ID+"'s answer", response.Content[a.header.Get("Content-Type")].Schema, a.body)
	}
}

// validate is stricter than the document, which leaves room for later fields: it allows no field that is not described.
func (c *contract) validate(t *testing.T, what string, s *schema, data []byte) {
	t.Helper()
	if s == nil {
		t.Errorf("%s has a body that the document does not describe: %.200s", what, data)
		return
	}
	c.mu.Lock()
	resolved := c.resolved[s.Ref]
	if resolved == nil {
		text := `{"allOf":[` + toJSON(s) + `],"$defs":` + toJSON(c.Components.Schemas) + `}`
		root := as[jsonschema.Schema](answer{body: []byte(strings.ReplaceAll(text, "#/components/schemas/", "#/$defs/"))})
		for _, object := range root.Defs {
			object.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
		}
		resolved = must(root.Resolve(nil))
		c.resolved[s.Ref] = resolved
	}
	c.mu.Unlock()
	if err := resolved.Validate(as[any](answer{body: data})); err != nil {
		t.Errorf("%s does not fit the document: %v\n%.500s", what, err, data)
	}
}

func TestEveryOperationOfTheDocumentWorks(t *testing.T) {
	h := newHost(t, setup{settings: allowDB + `,"mcp":{"servers":{"db":` + local("project") + `}}`})
	h.want(200, "GET /openapi.json", "")
	if got := as[modelList](h.want(200, "GET /api/models", "")); got.Default != "test/m" || len(got.Models) != 1 {
		t.Errorf("models = %+v", got)
	}
	s := h.create(`"systemPrompt":"Be brief."`, `"additionalDirectories":[`+toJSON(t.TempDir())+`]`)
	h.want(204, "PATCH "+s, `{"title":"A title","tools":{"fetch":false}}`)
	for _, path := range []string{"/api/session", s, s + "/commands", s + "/tools", s + "/mcp"} {
		h.want(200, "GET "+path, "")
	}

	events := h.observe(s, h.prompt(s, scripted.Call("write", `{"path":"a.txt","content":"a"}`), scripted.Hang("working")))
	request := events.await(engine.EventRequest).Request
	h.want(200, "GET "+s+"/requests", "")
	h.want(204, "POST "+s+"/steer", `{"text":"and then"}`)
	h.want(204, "POST "+s+"/requests/"+request.ID, `{"choice":"allow_once"}`)
	events.await(engine.EventText)
	h.want(204, "POST "+s+"/cancel", "")
	events.rest()

	for _, path := range []string{s, "/api/experimental/session/" + idOf(s)} {
		h.putDB(path, local("own"))
		if got := h.whoami(s); got != "own" {
			t.Errorf("after a PUT to %s, %q answered", path, got)
		}
		h.want(204, "DELETE "+path+"/mcp/db", "")
	}
	h.want(200, "POST "+s+"/mcp/read-resource", `{"server":"db","uri":"identity://self"}`)
	if got := h.whoami("/experimental"); got != "project" {
		t.Errorf("with no session, %q answered", got)
	}
	h.want(201, "POST "+s+"/fork", "{}")
	h.want(204, "POST "+s+"/move", `{"cwd":`+toJSON(t.TempDir())+`}`)
	h.want(204, "POST "+s+"/close", "")
	h.want(204, "POST "+s+"/open", "")
	h.want(204, "DELETE "+s, "")

	for _, operations := range h.contract.Paths {
		for _, op := range operations {
			if !h.contract.succeeded[op.ID] {
				t.Errorf("%s is in the document, and was never seen to work", op.ID)
			}
		}
	}
}

func TestManualHasEveryRouteAndCode(t *testing.T) {
	manual := string(must(os.ReadFile("../docs/http.md")))
	for _, route := range (&api{}).routes() {
		if name := strings.Replace(route.pattern, "/api/session/{id}", "…", 1); !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/http.md lacks `%s`", name)
		}
	}
	for _, k := range kinds() {
		_, row, _ := strings.Cut(manual, "\n| "+strconv.Itoa(k.status)+" |")
		row, _, _ = strings.Cut(row, "\n")
		if !strings.Contains(row, "`"+string(k.code)+"`") {
			t.Errorf("docs/http.md lacks %s under %d", k.code, k.status)
		}
	}
}
