package httpapi

import (
	"net/http"
	"reflect"
	"strings"

	"go.uber.org/zap"

	"bulkhead/engine"
	"bulkhead/internal/budget"
)

// route is one operation of the API. Its pattern is a method and a path, as http.ServeMux takes them.
type route struct {
	pattern, name, summary string
	handler
}

// handler is a route's work, with what the OpenAPI document needs to know of it.
type handler struct {
	serve      func(w http.ResponseWriter, r *http.Request, bodies *budget.Budget, bodyLimit int64) error
	status     int
	in, out    reflect.Type
	stream     bool
	parameters []parameter
	bodyLimit  int64
}

// parameter is a part of the query. Its kind is a JSON type.
type parameter struct{ name, kind, description string }

// none stands for the absence of a body.
type none struct{}

// withResult makes a handler of a function from a request's body to the answer's.
func withResult[In, Out any](status int, f func(*http.Request, In) (Out, error)) handler {
	h := handler{status: status, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](), bodyLimit: maxBody}
	h.serve = func(w http.ResponseWriter, r *http.Request, bodies *budget.Budget, bodyLimit int64) error {
		var in In
		release, err := readJSON(r, bodies, bodyLimit, &in)
		if err != nil {
			return err
		}
		out, err := f(r, in)
		release() // before the answer, which the client may be slow to take
		switch {
		case err != nil:
		case status == http.StatusNoContent:
			writeHeader(w, status)
		default:
			writeJSON(w, status, out)
		}
		return err
	}
	return h
}

// withoutResult makes a handler of a function whose success is all its answer.
func withoutResult[In any](f func(*http.Request, In) error) handler {
	return withResult(http.StatusNoContent, func(r *http.Request, in In) (none, error) { return none{}, f(r, in) })
}

// withStream makes a handler of a function that writes events. It may return an error only before it has written.
func withStream(f func(http.ResponseWriter, *http.Request) error) handler {
	return handler{
		status: http.StatusOK, in: reflect.TypeFor[none](), out: reflect.TypeFor[engine.Event](), stream: true,
		serve: func(w http.ResponseWriter, r *http.Request, _ *budget.Budget, _ int64) error { return f(w, r) },
	}
}

func (h handler) query(parameters ...parameter) handler {
	h.parameters = parameters
	return h
}

func (h handler) upTo(bodyLimit int64) handler {
	h.bodyLimit = bodyLimit
	return h
}

func (a *api) router() http.Handler {
	mux := http.NewServeMux()
	for _, route := range a.routes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { a.serve(route, w, r) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { unrouted(mux, w, r) })
	return mux
}

func (a *api) serve(route route, w http.ResponseWriter, r *http.Request) {
	// An event stream does not count as use of the session: a forgotten one must not keep servers running.
	if !route.stream {
		defer a.idle.hold(r.PathValue("id"))()
	}
	err := route.serve(w, r, a.bodies, route.bodyLimit)
	if err == nil {
		return
	}
	p := explain(r, err)
	if p.Code == codeInternal && r.Context().Err() == nil {
		a.log.Error("HTTP request failed", zap.String("route", route.name), zap.Error(err))
	}
	writeError(w, p)
}

// unrouted says in JSON what ServeMux would have said in plain text.
func unrouted(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		probe := *r
		probe.Method = method
		if _, pattern := mux.Handler(&probe); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		writeError(w, refuse(codeNoRoute, "there is no route %.200q: /openapi.json lists them", r.URL.Path))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	writeError(w, refuse(codeMethod, "this path takes %s, not %.20s", strings.Join(allowed, " or "), r.Method))
}
