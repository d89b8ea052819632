package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
)

// The sizes of the largest JSON request, in bytes: of a caller who is known, and of one who is not.
const (
	MaxRequest = 32 << 20
	MaxLogin   = 64 << 10
)

// handler serves a caller who has been identified. If it fails before it has
// written anything, the caller gets the error.
type handler struct {
	serve   func(w http.ResponseWriter, r *http.Request) error
	in, out reflect.Type // of the JSON bodies, or nil
	streams bool         // the reply is many values, one a line
	query   []string     // its parameters, as "name: meaning"
}

// with documents parameters, each as "name: meaning". One with capitals is a header.
func (h handler) with(query ...string) handler {
	h.query = query
	return h
}

// answer makes a handler that replies with one JSON value.
func answer[Out any](fn func(r *http.Request) (Out, error)) handler {
	return handler{out: reflect.TypeFor[Out](), serve: func(w http.ResponseWriter, r *http.Request) error {
		out, err := fn(r)
		if err == nil {
			reply(w, http.StatusOK, out)
		}
		return err
	}}
}

// exchange is [answer] for a request with a JSON body.
func exchange[In, Out any](fn func(r *http.Request, in In) (Out, error)) handler {
	h := answer(func(r *http.Request) (out Out, err error) {
		var in In
		if err := decode(r, &in); err != nil {
			return out, err
		}
		return fn(r, in)
	})
	h.in = reflect.TypeFor[In]()
	return h
}

func decode(r *http.Request, into any) error {
	limit, size := int64(MaxRequest), fmt.Sprint(MaxRequest>>20, " MiB")
	if user(r) == "" {
		limit, size = MaxLogin, fmt.Sprint(MaxLogin>>10, " KiB")
	}
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, limit))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(into); {
	case errors.As(err, new(*http.MaxBytesError)):
		return apierr.Invalid("the request is larger than %s", size)
	case errors.Is(err, io.EOF):
		return apierr.Invalid("the request has no body: send a JSON object")
	case err != nil:
		return apierr.Invalid("the request cannot be read: %s", misread(err))
	}
	_, _ = io.Copy(io.Discard, io.LimitReader(r.Body, limit)) // only then is a caller's leaving noticed
	return nil
}

func reply(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // it fails only if the caller has left
}

// lines makes a handler that replies with a JSON value a line, each sent at once.
func lines[Out any](fn func(r *http.Request, send func(...Out) error) error) handler {
	return handler{out: reflect.TypeFor[Out](), streams: true, serve: func(w http.ResponseWriter, r *http.Request) error {
		begun, encoder := false, json.NewEncoder(w)
		err := fn(r, func(values ...Out) error {
			if !begun {
				w.Header().Set("Content-Type", "application/x-ndjson")
				begun = true
			}
			for _, v := range values {
				if err := encoder.Encode(v); err != nil {
					return err
				}
			}
			return http.NewResponseController(w).Flush()
		})
		if err != nil && begun {
			panic(http.ErrAbortHandler) // so that the caller sees it break off
		}
		return err
	}}
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	var refusal *client.Error
	switch {
	case errors.As(err, &refusal):
	case errors.Is(err, cluster.ErrInvalid), errors.Is(err, consensus.ErrRefused):
		refusal = apierr.Invalid("%v", err)
	case errors.Is(err, cluster.ErrUnknown):
		refusal = apierr.NotFound("%v", err)
	case errors.Is(err, consensus.ErrUncertain):
		refusal = apierr.Uncertain("%v; look before you try again", err)
	case errors.Is(err, consensus.ErrNoLeader), errors.Is(err, consensus.ErrNoSpace):
		refusal = apierr.Unavailable("%v", err)
	case errors.Is(err, context.Canceled):
		refusal = apierr.Unavailable("the master has stopped leading: try again")
	default:
		s.Log.Error("a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
		refusal = apierr.Internal("%v", err)
	}
	if refusal.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(refusal.RetryAfter))
	}
	reply(w, refusal.Status, refusal)
}
