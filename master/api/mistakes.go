package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/brinemesh/brine/master/apierr"
)

// noRoute answers a request that no route takes.
func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) {
	var taken []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL}); strings.HasPrefix(pattern, method) {
			taken = append(taken, method)
		}
	}
	cure := "see /api/v1/openapi.json, or if a newer brine asked, upgrade the masters"
	if len(taken) > 0 {
		cure = "that path takes " + strings.Join(taken, " or ")
	}
	s.fail(w, r, apierr.NotFound("there is no route %s %.200s: %s", r.Method, r.URL.Path, cure))
}

// misread words an error of the JSON decoder in the terms of the request, not of Go.
func misread(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return strings.TrimPrefix(err.Error(), "json: ")
	}
	embedded := func(name string) bool { return name != strings.ToLower(name) }
	field := strings.Join(slices.DeleteFunc(strings.Split(wrong.Field, "."), embedded), ".")
	if field == "" {
		field = "the body"
	}
	return fmt.Sprintf("%.200s must be %s (got %.40s)", field, jsonName(wrong.Type), wrong.Value)
}

func jsonName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
