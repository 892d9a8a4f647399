package config

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"bulkhead/internal/config/jsonc"
	"bulkhead/internal/textfmt"
)

type providerEntry struct {
	origin
	Provider

	missingKey bool
}

func (p *providerEntry) bind(b *binder, v *jsonc.Value) {
	// A key that cannot be had is reported, but leaves the provider usable with a stored key or with none.
	isKey := func(m jsonc.Member) bool { return isOneOf(m.Key, "apiKey") }
	key, rest := *v, *v
	key.Members = slices.DeleteFunc(slices.Clone(v.Members), func(m jsonc.Member) bool { return !isKey(m) })
	rest.Members = slices.DeleteFunc(slices.Clone(v.Members), isKey)
	if len(key.Members) > 0 {
		faults := b.faults
		bindTo(b, &key, &p.Provider)
		p.missingKey, b.faults = b.faults > faults, faults
	}
	faults := b.faults
	bindTo(b, &rest, &p.Provider)

	p.BaseURL, p.APIKey = strings.TrimSpace(p.BaseURL), strings.TrimSpace(p.APIKey)
	if err := checkURL(p.BaseURL); p.BaseURL != "" && err != nil && (b.expander != nil || !hasReference(p.BaseURL)) {
		b.fault(v.Line, `"baseURL" %v`, err)
	}
	// An endpoint under a misspelt key would otherwise send the user's code to the provider's default one.
	for _, m := range rest.Members {
		if p.BaseURL == "" && (isOneOf(m.Key, "url", "endpoint", "apiBase", "options") || textfmt.Misspelled(m.Key, []string{"baseURL"}) != "" && !isOneOf(m.Key, "baseURL")) {
			b.fault(m.Line, `the endpoint goes in "baseURL"`)
		}
	}
	if b.faults > faults {
		b.report(v.Line, "until it is mended, this provider is switched off")
	}
}

// checkURL never quotes the URL, which may hold a password.
func checkURL(text string) error {
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("must be a whole URL that starts with http:// or https://")
	}
	return nil
}

// over returns p laid over what earlier files said of the same provider.
func (p providerEntry) over(base Provider) Provider {
	if p.BaseURL != "" && base.BaseURL != "" && p.BaseURL != base.BaseURL {
		base.APIKey, base.Headers = "", nil // they were given for another endpoint
	}
	if p.missingKey {
		base.APIKey = ""
	}
	return Provider{
		API:          cmp.Or(p.API, base.API),
		BaseURL:      cmp.Or(p.BaseURL, base.BaseURL),
		APIKey:       cmp.Or(p.APIKey, base.APIKey),
		Headers:      overlay(base.Headers, p.Headers),
		Models:       overlay(base.Models, p.Models),
		Disabled:     p.Disabled || p.broken || base.Disabled,
		StallTimeout: cmp.Or(p.StallTimeout, base.StallTimeout),
	}
}

// secrets returns the provider's secret values, and the variables that they come from. A header such as a title is no
// secret: masking its value would garble ordinary text.
func (p providerEntry) secrets() (values, variables []string) {
	values = append(values, p.APIKey)
	for name, value := range p.Headers {
		if hasSecretName(name) {
			_, token, _ := strings.Cut(value, " ")
			values = append(values, value, token)
		}
	}
	for _, r := range p.references {
		key := r.path[len(r.path)-1]
		inHeader := isOneOf(r.path[len(r.path)-2], "headers")
		if isOneOf(key, "apiKey") || inHeader && (hasSecretName(key) || r.secret()) || r.variable != "" && r.secret() {
			values, variables = append(values, r.value), append(variables, r.variable)
		}
	}
	return values, variables
}
