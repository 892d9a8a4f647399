package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"bulkhead/engine/internal/model"
)

// Fault is a failure as a provider told it. It may hold secrets until [Target.Explain] has put it in words.
type Fault struct {
	// Status is the HTTP status, or the one that an error in a stream names, or zero.
	Status int
	// Code holds the provider's names for the error, in lower case.
	Code    string
	Message string

	// param is the field of the request that the provider blames, which its message need not name.
	param      string
	retryAfter time.Duration
	// page says that the answer was HTML, and so came from something in front of the API or instead of it.
	page     bool
	location string
}

func (f *Fault) Error() string { return f.Message }

// errorBody covers the shapes in which the four APIs and their imitators report an error.
type errorBody struct {
	Error    json.RawMessage `json:"error"`
	Message  json.RawMessage `json:"message"`
	Detail   json.RawMessage `json:"detail"`
	Type     string          `json:"type"`
	Param    string          `json:"param"`
	Code     json.RawMessage `json:"code"`
	Status   json.RawMessage `json:"status"`
	Metadata struct {
		Raw string `json:"raw"`
	} `json:"metadata"`
	Details []struct {
		Reason     string `json:"reason"`
		RetryDelay string `json:"retryDelay"`
		Violations []struct {
			QuotaID string `json:"quotaId"`
		} `json:"violations"`
	} `json:"details"`
}

// ParseFault reads an error body or event.
func ParseFault(data []byte) *Fault {
	f := &Fault{}
	data = bytes.TrimSpace(trimBOM(data))
	if f.page = bytes.HasPrefix(data, []byte("<")); f.page {
		f.Message = pageTitle(string(data))
		return f
	}
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		data = list[0]
	}
	f.read(data, 0)
	f.Code = strings.ToLower(f.Code)
	return f
}

func (f *Fault) read(data []byte, depth int) {
	var body errorBody
	if !isObject(data) || depth > 3 || Decode(data, &body) != nil {
		f.Message = unquote(data)
		return
	}
	f.Code, f.param = f.Code+" "+body.Type, cmp.Or(body.Param, f.param)
	for _, code := range []string{unquote(body.Code), unquote(body.Status)} {
		if n, err := strconv.Atoi(code); err == nil && n >= 400 && n < 600 {
			f.Status = n
		} else {
			f.Code += " " + code
		}
	}
	for _, detail := range body.Details {
		f.Code += " " + detail.Reason
		for _, violation := range detail.Violations {
			f.Code += " " + violation.QuotaID
		}
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
			f.retryAfter = max(delay, 0)
		}
	}
	if isObject(body.Error) {
		f.read(body.Error, depth+1)
		return
	}
	f.Message = cmp.Or(unquote(body.Message), unquote(body.Error), unquote(body.Detail), string(data))
	if body.Metadata.Raw != "" {
		// OpenRouter wraps the error of the provider behind it.
		outer := f.Message
		f.read([]byte(body.Metadata.Raw), depth+1)
		f.Message = outer + ": " + f.Message
	}
}

func unquote(raw []byte) string {
	var s string
	if json.Unmarshal(raw, &s) != nil {
		return string(raw)
	}
	return s
}

func trimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")) }

func pageTitle(page string) string {
	for _, tag := range []string{"<title>", "<TITLE>", "<h1>"} {
		if _, rest, ok := strings.Cut(page, tag); ok {
			title, _, _ := strings.Cut(rest, "<")
			return title
		}
	}
	return ""
}

func responseFault(response *http.Response, body []byte) *Fault {
	f := ParseFault(body)
	f.Status = response.StatusCode
	if to, err := response.Location(); err == nil {
		f.location = to.Scheme + "://" + to.Host + to.Path
	}
	const year = 365 * 24 * 3600
	after := response.Header.Get("Retry-After")
	if ms, err := strconv.ParseFloat(response.Header.Get("Retry-After-Ms"), 64); err == nil && ms > 0 {
		f.retryAfter = time.Duration(min(ms, 1000*year) * float64(time.Millisecond))
	} else if seconds, err := strconv.ParseFloat(after, 64); err == nil && seconds > 0 {
		f.retryAfter = time.Duration(min(seconds, year) * float64(time.Second))
	} else if when, err := http.ParseTime(after); err == nil {
		f.retryAfter = max(time.Until(when), 0)
	}
	return f
}

// cause is what a Fault comes down to.
type cause int

const (
	serverError cause = iota
	rateLimit
	overload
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
		// Groq tells the model's slip as a bad request, in words that may quote the model.
		return garbledCall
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
		strings.Contains(words, "model") && (f.Status == http.StatusNotFound || strings.Contains(f.Code, "not_found")):
		return unknownModel
	case mentions(words, "does not support tools", "support tool use", "--jinja", "--enable-auto-tool-choice", "'tools': array too long", "location is not supported"):
		return unsupported
	case mentions(words, "use /v1/responses"):
		return needsResponses
	case mentions(words, "image input is not supported", "support image input"):
		return refusedContent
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

func (f *Fault) kind() model.Failure {
	switch f.cause() {
	case serverError, rateLimit, overload, garbledCall:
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
