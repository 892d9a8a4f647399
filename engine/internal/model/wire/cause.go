package wire

import (
	"net/http"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
)

// cause is what a Fault comes down to.
type cause int

const (
	serverError cause = iota
	rateLimit
	overload
	loading
	noMemory
	spentQuota
	badKey
	forbidden
	unknownModel
	wrongAddress
	overflow
	unsupported
	needsResponses
	garbledCall
	refusedContent
)

// cause goes by words before status, since providers disagree on statuses: a spent quota is a 400, a 402, a 403 or a
// 429, a bad key is a 400 at Google, and an overflow is a 500 at some local servers.
func (f *Fault) cause() cause {
	words := f.Code + " " + strings.ToLower(f.Message)
	limited := f.Status == http.StatusTooManyRequests || mentions(f.Code, "rate_limit", "resource_exhausted")
	switch {
	case f.page:
		return f.causeByStatus()
	case mentions(f.Code, "tool_use_failed", "output_parse_failed"):
		// Groq reports a model's malformed call as a bad request, in words that may quote the model.
		return garbledCall
	case f.Status != http.StatusBadRequest && mentions(words, "failed to parse input at pos", "error parsing tool call", "xml syntax error"):
		// So do the parsers of llama.cpp and Ollama, as a server error.
		return garbledCall
	case mentions(words, "jinja exception", "while executing") && strings.Contains(words, " in source:"):
		// A chat template raised an error. llama.cpp's status depends on how far the request got.
		return refusedContent
	case f.Status == http.StatusPaymentRequired, mentions(words, "insufficient_quota", "billing_error", "credit balance",
		"insufficient balance", "insufficient credits", "hard_limit", "usage limit", "spending limit", "perday", "per day", "per-day", ", limit: 0,"):
		return spentQuota
	case limited && strings.Contains(words, "request too large"):
		// One request is over the allowance for a minute, so waiting cannot help and a shorter one can.
		return overflow
	case limited:
		return rateLimit
	case mentions(words, "context_length", "context length", "context window", "context size", "context limit",
		"prompt is too long", "input is too long", "input too long", "maximum prompt length", "input token count",
		"maximum allowed input length", "range of input length", "reduce the length of the messages", "exceeded model token limit",
		"input tokens exceed", "prompt token count"):
		return overflow
	case f.Status == http.StatusUnauthorized,
		mentions(words, "api_key_invalid", "invalid_api_key", "authentication_error", "api key not valid", "api key expired", "incorrect api key"):
		return badKey
	case mentions(words, "model_not_found", "deploymentnotfound", "not a valid model", "invalid model", "model not exist", "unknown model",
		"model_decommissioned", "no endpoints found for", "model not found", "supported api model names"),
		strings.HasPrefix(f.Message, "model '") && strings.HasSuffix(f.Message, "' not found"),
		strings.Contains(words, "model") && (f.Status == http.StatusNotFound || strings.Contains(f.Code, "not_found")):
		return unknownModel
	case mentions(words, "does not support tools", "support tool use", "--jinja", "--enable-auto-tool-choice", "'tools': array too long", "location is not supported"):
		return unsupported
	case mentions(words, "use /v1/responses"):
		return needsResponses
	case mentions(words, "image input is not supported", "support image input"):
		return refusedContent
	case f.Status == http.StatusServiceUnavailable && strings.EqualFold(f.Message, "loading model"):
		return loading
	case mentions(words, "requires more system memory"):
		return noMemory
	case mentions(words, "overloaded"):
		return overload
	case f.Status == 0 && mentions(f.Code, "invalid_", "_too_large", "image_"):
		return refusedContent
	}
	return f.causeByStatus()
}

func (f *Fault) causeByStatus() cause {
	switch f.Status {
	case http.StatusTooManyRequests:
		return rateLimit
	case http.StatusServiceUnavailable, 529:
		return overload
	case http.StatusUnauthorized:
		return badKey
	case http.StatusForbidden, http.StatusProxyAuthRequired:
		return forbidden
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return refusedContent
	case 0, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, 498, 499:
		return serverError
	case http.StatusNotImplemented:
		return wrongAddress
	}
	if f.Status >= 500 {
		return serverError
	}
	return wrongAddress
}

// filtered reports whether the request was declined by a content policy, which several providers tell as an error.
func (f *Fault) filtered() bool {
	return mentions(f.Code, "content_filter", "_policy_violation", "bio_policy", "cyber_policy") ||
		mentions(strings.ToLower(f.Message), "blocked by content filtering policy", "violating our usage policy")
}

// crashed reports whether the server failed on the request, and does not say that load is why.
func (f *Fault) crashed() bool {
	switch f.cause() {
	case serverError:
		return f.Status == 0 || f.Status >= http.StatusInternalServerError
	case overload:
		return f.Status == http.StatusServiceUnavailable && !mentions(f.Code+strings.ToLower(f.Message), "overloaded", "high demand", "capacity")
	default:
		return false
	}
}

func (f *Fault) kind() model.Failure {
	switch f.cause() {
	case serverError, rateLimit, overload, loading, garbledCall:
		return model.Transient
	case badKey:
		return model.Unauthorized
	case overflow:
		return model.Overflow
	case refusedContent:
		return model.Rejected
	default:
		return model.Permanent
	}
}

func mentions(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(text, w) })
}
