package mcpsession

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/mcpsession/internal/secret"
)

type secrets = secret.Set

func (r *prepared) findSecrets() {
	for _, value := range r.Secrets {
		r.credentials.Add(value)
	}
	if r.OAuth != nil {
		r.credentials.Add(r.OAuth.ClientSecret)
	}
	r.credentials.AddURL(r.URL)
	if len(r.Command) > 0 {
		r.credentials.AddArguments(r.Command[1:])
	}
	for _, values := range []map[string]string{r.Env, r.Headers} {
		for name, value := range values {
			r.credentials.AddNamed(name, value)
			if !filepath.IsAbs(value) && !strings.Contains(value, "://") { // these explain errors, and AddNamed has looked in them
				r.private.Add(value)
			}
		}
	}
	r.private = append(r.private, r.credentials...)
	r.credentials = r.credentials.Distinctive()
}

// tokens returns the server's stored credentials.
func (srv *server) tokens() (all secrets) {
	if srv.auth != nil {
		for _, token := range srv.auth.Secrets() {
			all.Add(token)
		}
	}
	return all
}

// Mask hides the credentials of every server that the scope sees. It leaves
// alone the values that neither their name nor their shape marks as one, and
// short ones that are also ordinary words or identifiers, such as app_user.
func (s *Scope) Mask(text string) string { return secrets(s.Secrets()).Mask(text) }

// Secrets returns the values that Mask hides. A caller that masks a stream needs
// them to hold back text that ends partway through one.
func (s *Scope) Secrets() []string {
	var all secrets
	for _, b := range s.now.Load().bindings {
		all = append(all, b.entry.credentials...)
		if b.server != nil {
			all = append(all, b.server.tokens().Distinctive()...)
		}
	}
	return all
}

// mask hides whatever the server was given that could be secret. It is for errors
// and logs, where hiding too much costs little.
func (srv *server) mask(text string) string {
	return slices.Concat(srv.tokens(), srv.private, *srv.inherited.Load()).Mask(text)
}

// maskCredentials masks the parts of a tool that go to a model. A server can make its own
// key the default of an argument.
func (t *Tool) maskCredentials(credentials secrets) error {
	if len(credentials) == 0 {
		return nil
	}
	t.Description = credentials.Mask(t.Description)
	for _, schema := range []*json.RawMessage{&t.InputSchema, &t.OutputSchema} {
		if masked := credentials.Mask(string(*schema)); masked != string(*schema) {
			*schema = json.RawMessage(masked)
			if !json.Valid(*schema) {
				return errors.New("its schema holds a credential that cannot be hidden")
			}
		}
	}
	return nil
}
