package api

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

const jsonType = "application/json"

func (s *Server) documentRoutes() {
	document := sync.OnceValues(func() (json.RawMessage, error) { return json.Marshal(s.document()) })
	s.route("GET /openapi.json", onMe, access.Anyone, "Get this document.", answer(func(*http.Request) (json.RawMessage, error) { return document() }))
}

// document describes the route table in OpenAPI.
func (s *Server) document() *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	doc := &huma.OpenAPI{
		OpenAPI: "3.1.0", Servers: []*huma.Server{{URL: prefix}},
		Info: &huma.Info{Title: "Brine", Version: "1", Description: "Any master serves any request. x-brine-right is the right that an operation needs."},
		Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
			"token":  {Type: "http", Scheme: "bearer", Description: "An API key, or a session's token."},
			"cookie": {Type: "apiKey", In: "cookie", Name: sessionCookie, Description: "A browser's session. All but a GET also need the header " + client.CSRFHeader + "."},
		}},
	}
	for _, rt := range s.routes {
		doc.AddOperation(rt.operation(schemas))
	}
	return doc
}

func (rt route) operation(schemas huma.Registry) *huma.Operation {
	name := strings.NewReplacer("/{", "-by-", "}", "", "/", "-", ".", "-").Replace(strings.ReplaceAll(rt.path, "...}", "}"))
	content := func(mediaType string, t reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{mediaType: {Schema: schemas.Schema(t, true, name)}}
	}
	op := &huma.Operation{
		Method: rt.method, Path: strings.ReplaceAll(rt.path, "...}", "}"), OperationID: strings.ToLower(rt.method) + name,
		Summary: rt.about, Tags: []string{strings.Split(rt.path, "/")[1]}, Parameters: rt.parameters(),
		Extensions: map[string]any{"x-brine-right": rt.right},
		Responses: map[string]*huma.Response{
			"200":     {Description: "It was done."},
			"default": {Description: "It was refused, or it failed.", Content: content(jsonType, reflect.TypeFor[client.Error]())},
		},
	}
	if rt.right != access.Anyone {
		op.Security = []map[string][]string{{"token": {}}, {"cookie": {}}}
	}
	if rt.in != nil {
		op.RequestBody = &huma.RequestBody{Required: true, Content: content(jsonType, rt.in)}
	}
	if rt.streams {
		op.Responses["200"] = &huma.Response{Description: "One value a line.", Content: content("application/x-ndjson", rt.out)}
	} else if rt.out != nil {
		op.Responses["200"].Content = content(jsonType, rt.out)
	}
	return op
}

func (rt route) parameters() (list []*huma.Param) {
	text := &huma.Schema{Type: huma.TypeString}
	for step := range strings.SplitSeq(rt.path, "/") {
		if strings.HasPrefix(step, "{") {
			list = append(list, &huma.Param{Name: strings.Trim(step, "{.}"), In: "path", Required: true, Schema: text})
		}
	}
	for _, line := range rt.query {
		name, about, _ := strings.Cut(line, ": ")
		in := "query"
		if name != strings.ToLower(name) {
			in = "header"
		}
		list = append(list, &huma.Param{Name: name, In: in, Description: about, Schema: text})
	}
	return list
}
