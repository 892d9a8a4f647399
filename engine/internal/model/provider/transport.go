package provider

import "net/http"

// transport returns the provider's own http.RoundTripper, on top of the one that all providers share. It is the place for
// whatever a provider does to each request, the listing of its models included.
func (e *endpoint) transport(shared http.RoundTripper) http.RoundTripper {
	if len(e.Headers) == 0 {
		return shared
	}
	return headerTransport{shared, e.Headers}
}

// headerTransport sets the headers that the user configured, over those of the adapter.
type headerTransport struct {
	next    http.RoundTripper
	headers map[string]string
}

func (t headerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range t.headers {
		r.Header.Set(name, value)
	}
	return t.next.RoundTrip(r)
}
