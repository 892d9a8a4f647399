package httpapi

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"bulkhead/internal/version"
)

// document and the types below it are the part of OpenAPI 3.1 that this API needs.
type document struct {
	OpenAPI string `json:"openapi"`
	Info    struct {
		Title   string `json:"title"`
		Version string `json:"version"`
	} `json:"info"`
	Security   json.RawMessage                 `json:"security"`
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		SecuritySchemes json.RawMessage `json:"securitySchemes"`
		Schemas         schemas         `json:"schemas"`
	} `json:"components"`
}

type operation struct {
	ID         string             `json:"operationId"`
	Summary    string             `json:"summary"`
	Parameters []input            `json:"parameters,omitempty"`
	Body       *payload           `json:"requestBody,omitempty"`
	Responses  map[string]payload `json:"responses"`
}

type input struct {
	Name        string `json:"name"`
	In          string `json:"in"`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"required,omitempty"`
	Schema      schema `json:"schema"`
}

type payload struct {
	Description string           `json:"description,omitempty"`
	Required    bool             `json:"required,omitempty"`
	Content     map[string]media `json:"content,omitempty"`
}

type media struct {
	Schema *schema `json:"schema"`
}

func (a *api) openAPI(*http.Request, none) (json.RawMessage, error) {
	d := document{OpenAPI: "3.1.0", Security: json.RawMessage(`[{"token":[]}]`), Paths: map[string]map[string]operation{}}
	d.Info.Title, d.Info.Version = "bulkhead", version.Number
	d.Components.SecuritySchemes = json.RawMessage(`{"token":{"type":"http","scheme":"bearer"}}`)
	d.Components.Schemas = schemas{}
	for _, route := range a.routes() {
		method, path, _ := strings.Cut(route.pattern, " ")
		if d.Paths[path] == nil {
			d.Paths[path] = map[string]operation{}
		}
		d.Paths[path][strings.ToLower(method)] = describe(route, d.Components.Schemas)
	}
	return json.Marshal(d)
}

func describe(r route, known schemas) operation {
	content := func(mime string, t reflect.Type) map[string]media {
		if t == reflect.TypeFor[none]() {
			return nil
		}
		return map[string]media{mime: {known.of(t)}}
	}
	op := operation{ID: r.name, Summary: r.summary, Parameters: inputs(r), Responses: map[string]payload{
		strconv.Itoa(r.status): {Description: http.StatusText(r.status), Content: content("application/json", r.out)},
		"default":              {Description: "A failure.", Content: content("application/json", reflect.TypeFor[problem]())},
	}}
	if body := content("application/json", r.in); body != nil {
		op.Body = &payload{Required: true, Content: body}
	}
	if r.stream {
		op.Responses["200"] = payload{Description: "Server-sent events. The schema is that of each one's data.", Content: content("text/event-stream", r.out)}
		op.Responses["204"] = payload{Description: "Nothing is stored after the cursor, and nothing is to be waited for."}
	}
	return op
}

func inputs(r route) []input {
	var all []input
	for segment := range strings.SplitSeq(r.pattern, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			all = append(all, input{Name: name, In: "path", Required: true, Schema: schema{Type: "string"}})
		}
	}
	for _, p := range r.parameters {
		all = append(all, input{Name: p.name, In: "query", Description: p.description, Schema: schema{Type: p.kind}})
	}
	if r.stream {
		all = append(all, input{Name: "Last-Event-ID", In: "header", Schema: schema{Type: "string"}})
	}
	return all
}
