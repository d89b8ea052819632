package saltapi

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/master/client"
)

const (
	jsonType = "application/json"
	yamlType = "application/x-yaml"
	formType = "application/x-www-form-urlencoded"
)

func refusal(status int, format string, args ...any) error {
	return &client.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// readBody gives a request's body as text and as data.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request) (text string, data any, err error) {
	if r.ContentLength == 0 {
		return "", nil, nil
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // it fails only on a closed connection
	raw, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(s.rest.MaxBody)))
	if errors.As(err, new(*http.MaxBytesError)) {
		return "", nil, refusal(http.StatusRequestEntityTooLarge, "the body has more than max_request_body_size, %d bytes", s.rest.MaxBody)
	} else if err != nil {
		return "", nil, refusal(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	data, err = parseBody(r.Header.Get("Content-Type"), string(raw))
	return string(raw), data, err
}

func parseBody(contentType, text string) (data any, err error) {
	switch mediaType, _, _ := mime.ParseMediaType(contentType); mediaType {
	case formType:
		return parseForm(text), nil
	case jsonType:
		if data, err = pyjson.Load(text); err != nil {
			err = refusal(http.StatusBadRequest, "Invalid JSON document: %v", err)
		}
	case yamlType, "text/yaml":
		if data, err = yaml.Load(text); err != nil {
			err = refusal(http.StatusBadRequest, "Invalid YAML document: %v", err)
		}
	case "text/plain":
		if data, err = pyjson.Load(text); err != nil {
			return text, nil
		}
	default:
		err = refusal(http.StatusNotAcceptable, "Content type not supported: send %s, %s or %s", jsonType, yamlType, formType)
	}
	return data, err
}

// parseForm makes a list of a field that is repeated, drops empty ones, and reads arguments as a command line's.
func parseForm(text string) *value.Map {
	form := &value.Map{}
	for pair := range strings.SplitSeq(text, "&") {
		rawName, rawValue, _ := strings.Cut(pair, "=")
		if rawValue == "" {
			continue
		}
		name, item := unescape(rawName), any(unescape(rawValue))
		if name == "arg" || name == "kwarg" {
			item = saltargs.Value(unescape(rawValue))
		}
		switch before, seen := form.Lookup(name); {
		case !seen && name != "arg":
			form.Set(name, item)
		case !seen:
			form.Set(name, value.NewList(item))
		default:
			list, isList := before.(*value.List)
			if !isList {
				list = value.NewList(before)
			}
			list.Items = append(list.Items, item)
			form.Set(name, list)
		}
	}
	return form
}

// unescape leaves a % that begins no escape as it is, as Python does: batch=10% is common.
func unescape(text string) string {
	parts := strings.Split(strings.ReplaceAll(text, "+", " "), "%")
	for i, part := range parts[1:] {
		decoded, err := url.PathUnescape("%" + part)
		if parts[i+1] = decoded; err != nil {
			parts[i+1] = "%" + part
		}
	}
	return strings.Join(parts, "")
}

// accepted gives the type to answer in: the one that the caller likes best.
func accepted(r *http.Request) (best string, _ error) {
	if r.Header.Get("Accept") == "" {
		return jsonType, nil
	}
	most := 0.0
	for offer := range strings.SplitSeq(r.Header.Get("Accept"), ",") {
		mediaType, params, _ := mime.ParseMediaType(offer)
		liking, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			liking = 1
		}
		if mediaType == "*/*" || mediaType == "application/*" {
			mediaType, liking = jsonType, liking*0.999 // a type that is named comes first
		}
		if (mediaType == jsonType || mediaType == yamlType) && liking > most {
			best, most = mediaType, liking
		}
	}
	if best == "" {
		return "", refusal(http.StatusNotAcceptable, "the answer can be %s or %s: accept one of them", jsonType, yamlType)
	}
	return best, nil
}

func asJSON(v any) (string, error) {
	return pyjson.Dump(v, pyjson.Options{EnsureASCII: true, Default: func(v any) (any, error) {
		if raw, ok := v.([]byte); ok {
			return strings.ToValidUTF8(string(raw), "\uFFFD"), nil
		}
		return value.Str(v), nil
	}})
}

func write(w http.ResponseWriter, mediaType string, status int, v any) (err error) {
	var text string
	if mediaType == yamlType {
		text, err = yaml.Dump(v, yaml.Options{Flow: yaml.FlowNever, SortKeys: true})
	} else {
		text, err = asJSON(v)
	}
	if err == nil {
		w.Header().Set("Content-Type", mediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(text)))
		w.Header().Set("Cache-Control", "private, no-store")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text) // it fails only if the caller has left
	}
	return err
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusInternalServerError
	if known, ok := errors.AsType[*client.Error](err); ok {
		if status = known.Status; known.Code == client.CodeForbidden {
			status = http.StatusUnauthorized // as Salt has it
		}
		if known.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(known.RetryAfter))
		}
	} else if errors.Is(err, consensus.ErrNoLeader) || errors.Is(err, consensus.ErrNoSpace) {
		status = http.StatusServiceUnavailable
	} else if r.Context().Err() == nil {
		s.Log.Error("a request to salt-api's interface failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	_ = write(w, jsonType, status, value.MapOf("status", status, "return", err.Error())) // text always can be
}
