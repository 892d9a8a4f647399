package wire

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
	"bulkhead/internal/httpclient"
	"bulkhead/internal/textfmt"
)

// MaxQuote is the most bytes of a provider's own words that an error repeats.
const MaxQuote = 600

// Explain puts a failure in words for the user, with no secret in them.
func (t *Target) Explain(err error) *model.Error {
	if known, ok := errors.AsType[*model.Error](err); ok {
		return known
	}
	if f, ok := errors.AsType[*Fault](err); ok {
		return &model.Error{
			Kind: f.kind(), Message: t.explainFault(f), RetryAfter: f.retryAfter,
			ServerError: f.crashed(), BadReply: f.cause() == garbledCall,
		}
	}
	if body, ok := errors.AsType[*notEventsError](err); ok {
		f := ParseFault(body.body)
		f.Status = http.StatusOK
		return &model.Error{Message: t.sentence("The server at "+t.address()+" did not answer as a model API does", f, t.checkAddress())}
	}
	kind, message := t.explainTransport(err)
	return &model.Error{Kind: kind, Message: message}
}

func (t *Target) explainFault(f *Fault) string {
	name := t.Provider
	switch f.cause() {
	case rateLimit:
		return t.sentence(name+" is limiting the rate of requests", f, "")
	case overload:
		return t.sentence(name+" is overloaded", f, "")
	case loading:
		return t.sentence(name+" is still loading its model", f, "")
	case noMemory:
		return t.sentence(name+" has too little memory for "+t.Model, f, "Give the model a smaller contextWindow in settings, or choose a smaller model.")
	case spentQuota:
		return t.sentence("The quota or credit at "+name+" is spent", f, "Add to it, or choose another model.")
	case badKey:
		return t.sentence(name+" did not accept the API key", f, t.KeyHelp)
	case forbidden:
		return t.sentence(name+" denied access to "+t.Model, f, "Check what the key and the network allow, or choose another model.")
	case unknownModel:
		if t.Preset == "azure" {
			return t.sentence(name+" has no deployment named "+t.Model, f, "Set the model to azure/NAME, with the name of one of your deployments.")
		}
		advice := "Run `bulkhead models` and choose one that it lists."
		if t.Preset == "ollama" {
			advice += " To download this one, run `ollama pull " + t.Model + "`."
		}
		return t.sentence(name+" does not know the model "+t.Model, f, advice)
	case wrongAddress:
		if f.location != "" {
			return t.sentence(name+" redirected the request to "+t.quote(f.location), f, t.checkAddress())
		}
		return t.sentence("There is no such API at "+t.address(), f, t.checkAddress())
	case overflow:
		return t.sentence("The conversation is too long for "+t.Info.ID, f, "")
	case unsupported:
		return t.sentence(name+" cannot serve this session with "+t.Model, f, "Change what it names, or choose another model.")
	case needsResponses:
		return t.sentence(name+" serves "+t.Model+" only through another API", f, `Set "api" to "openai-responses" for provider `+name+" in settings.")
	case garbledCall:
		return t.sentence(t.Info.ID+" wrote a tool call that "+name+" could not read", f, "")
	case refusedContent:
		return t.sentence(name+" refused the request", f, "")
	default:
		return t.sentence(name+" had a server error", f, "")
	}
}

// sentence joins our summary, the provider's own words and advice.
func (t *Target) sentence(summary string, f *Fault, advice string) string {
	var notes []string
	if f.Status != 0 {
		notes = append(notes, fmt.Sprintf("HTTP %d", f.Status))
	}
	if f.page {
		notes = append(notes, "a web page")
	}
	if len(notes) > 0 {
		summary += " (" + strings.Join(notes, ", ") + ")"
	}
	if quote := t.quote(f.Message); quote != "" {
		summary += ": " + quote
	}
	return strings.TrimSpace(strings.TrimSuffix(summary, ".") + ". " + advice)
}

func (t *Target) explainTransport(err error) (model.Failure, string) {
	err = httpclient.WithoutURL(err)
	detail := t.quote(err.Error())
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errStalled):
		return model.Transient, fmt.Sprintf("%s stalled: it sent nothing for %s. If the model is just slow, raise the provider's stallTimeout.", t.Provider, t.Stall)
	case errors.Is(err, errCut):
		return model.Transient, fmt.Sprintf("The connection to %s was cut before the reply was complete.", t.Provider)
	case errors.Is(err, errGarbled):
		return model.Transient, t.Provider + " sent a reply that is not valid JSON."
	case errors.Is(err, errTooLarge):
		return model.Permanent, fmt.Sprintf("%s sent more than %d MiB in one event or %d MiB in one reply.", t.Provider, MaxEvent>>20, maxStream>>20)
	case untrusted:
		return model.Permanent, fmt.Sprintf("The certificate of %s is not trusted: %s.", t.address(), detail)
	case errors.Is(err, http.ErrSchemeMismatch):
		return model.Permanent, fmt.Sprintf("The server at %s speaks http, not https. %s", t.address(), t.checkAddress())
	case strings.Contains(detail, "invalid header field"):
		return model.Permanent, fmt.Sprintf("The key or a header of provider %s holds a character that HTTP does not allow, such as a line break.", t.Provider)
	case op != nil && op.Op == "proxyconnect", detail == http.StatusText(http.StatusProxyAuthRequired):
		return model.Transient, fmt.Sprintf("Could not reach %s through the proxy: %s. Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY.", t.Provider, detail)
	case op != nil && op.Op == "dial" && t.Local():
		return model.Transient, fmt.Sprintf("Could not connect to %s at %s: %s. Check that the server is running.", t.Provider, t.address(), detail)
	}
	return model.Transient, fmt.Sprintf("Could not reach %s at %s: %s. Check the network.", t.Provider, t.address(), detail)
}

func (t *Target) checkAddress() string {
	return fmt.Sprintf("Check the baseURL and api of provider %s, and any proxy on the way.", t.Provider)
}

// address returns the base URL without credentials or a query.
func (t *Target) address() string { return t.quote(PublicURL(t.BaseURL)) }

// quote makes outside text fit to show: no secrets, one line, and not too long.
func (t *Target) quote(text string) string {
	// Mask after removing characters, since removing them could join the halves of a secret.
	text = textfmt.Mask(oneLine(text), t.secrets())
	if len(text) > MaxQuote {
		text = text[:MaxQuote] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool { return r <= ' ' || r == 0x7f }), " ")
}

// secrets lists what an error must not repeat. Short values are placeholders, such as "none" or
// "ollama", and hiding them would only garble the message.
func (t *Target) secrets() []string {
	const shortest = 8
	secrets := []string{t.APIKey}
	for _, value := range t.Headers {
		_, token, _ := strings.Cut(value, " ")
		secrets = append(secrets, value, token)
	}
	if u, err := url.Parse(t.BaseURL); err == nil {
		password, _ := u.User.Password()
		secrets = append(secrets, cmp.Or(password, u.User.Username()))
		for _, values := range u.Query() {
			secrets = append(secrets, values...)
		}
	}
	for i, secret := range secrets {
		secrets[i] = oneLine(secret)
	}
	return slices.DeleteFunc(secrets, func(s string) bool { return len(s) < shortest })
}
