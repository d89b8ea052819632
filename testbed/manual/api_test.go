package manual

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// openAPI is what the reference shows of that document.
type openAPI struct {
	Paths      map[string]map[string]operation
	Components struct {
		Schemas map[string]struct{ Properties map[string]any }
	}
}

type reference struct {
	Ref string `json:"$ref"`
}

type operation struct {
	Summary     string
	Right       string `json:"x-brine-right"`
	Parameters  []struct{ Name, In, Description string }
	RequestBody struct {
		Content map[string]struct {
			Schema struct {
				reference
				Items reference
			}
		}
	}
}

func fetchOpenAPI(w *sim.World) (doc openAPI) {
	m := w.Leader()
	ctx, stop := context.WithCancel(w.Context())
	defer stop()
	listener := w.Net.Listen(m.IP + ":4510")
	go func() { _ = m.Parts.API.ServeNetwork(ctx, listener) }()
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
		return w.Net.Host(m.IP).Dial(ctx, address)
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.IP+":4510/api/v1/openapi.json", nil)
	w.Must(err)
	response, err := transport.RoundTrip(request)
	w.Must(err)
	defer response.Body.Close()
	w.Must(json.NewDecoder(response.Body).Decode(&doc))
	return doc
}

// takes describes an operation's parameters and the fields of its body.
func (doc openAPI) takes(op operation) string {
	var parts []string
	for _, p := range op.Parameters {
		if p.In != "path" {
			parts = append(parts, Code(p.Name)+": "+Prose(p.Description))
		}
	}
	schema, shape := op.RequestBody.Content["application/json"].Schema, "In the body: "
	if schema.Items.Ref != "" {
		schema.Ref, shape = schema.Items.Ref, "In each of the body's list: "
	}
	if body := doc.Components.Schemas[path.Base(schema.Ref)]; len(body.Properties) > 0 {
		parts = append(parts, shape+Code(slices.Sorted(maps.Keys(body.Properties))...))
	}
	return strings.Join(parts, "<br>")
}

func TestReferenceOfRoutes(t *testing.T) {
	var doc openAPI
	sim.Run(t, 1, func(w *sim.World) { doc = fetchOpenAPI(w) })
	page := Table("Route", "Right", "Does", "Takes")
	for _, route := range slices.Sorted(maps.Keys(doc.Paths)) {
		for _, method := range slices.Sorted(maps.Keys(doc.Paths[route])) {
			op := doc.Paths[route][method]
			page += Row(Code(strings.ToUpper(method)+" "+route), op.Right, Prose(op.Summary), doc.takes(op))
		}
	}
	Generated(t, "routes.md", page)
}

func fieldRows(prefix string, fields []client.Field) (rows string) {
	for _, f := range fields {
		shape := string(f.Type)
		if len(f.Choices) > 0 {
			shape = "one of " + Code(f.Choices...)
		}
		if f.Required {
			shape += ", required"
		}
		if f.Secret != "" {
			shape += ", secret"
		}
		rows += Row(Code(prefix+f.Name), shape, Prose(f.Help)) + fieldRows(prefix+f.Name+".", f.Fields)
	}
	return rows
}

func TestReferenceOfKinds(t *testing.T) {
	var page strings.Builder
	sim.Run(t, 1, func(w *sim.World) {
		kinds, err := w.Leader().Client.Kinds(w.Context())
		w.Must(err)
		for _, kind := range kinds {
			page.WriteString(Heading(2, kind.Name) + "\n" + Prose(kind.About) + " A change needs the " + kind.Write + " right.")
			if kind.Switch {
				page.WriteString(" It has [a switch](resources.md#the-switch).")
			}
			page.WriteString("\n" + Table("Field", "Type", "Is") + fieldRows("", kind.Fields))
		}
	})
	Generated(t, "kinds.md", page.String())
}
