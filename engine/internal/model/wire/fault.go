package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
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

// errorBody covers the shapes in which the APIs and their compatible servers report an error.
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
	f.page = bytes.HasPrefix(data, []byte("<"))
	if f.page {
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
