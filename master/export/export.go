// Package export writes a cluster's resources as HCL for Terraform and OpenTofu,
// with the import blocks that adopt them. It leaves out secrets, and whatever
// belongs to Git or to Salt's config. Start at [HCL].
package export

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/brinemesh/brine/internal/plain"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/specs"
)

const preamble = `# Exported from Brine. The provider reads BRINE_URL, BRINE_TOKEN and BRINE_CA.
# Secrets are left out, and stay as they are until you set them here.

terraform {
  required_providers {
    brine = {
      source = "brinemesh/brine"
    }
  }
}
`

// Lister gives the resources of a kind.
type Lister func(kind string) ([]client.Resource, error)

// HCL gives the export, and the number of resources in it.
func HCL(list Lister) (text []byte, count int, err error) {
	file := hclwrite.NewEmptyFile()
	w := writer{addresses: map[client.Ref]hcl.Traversal{}, taken: map[string]bool{}}
	for _, kind := range specs.Managed() {
		if !kind.Exported {
			continue
		}
		resources, err := list(kind.Name)
		if err != nil {
			return nil, 0, err
		}
		for _, r := range resources {
			if r.ManagedBy != "" {
				continue
			}
			if err := w.resource(file.Body(), kind, r); err != nil {
				return nil, 0, fmt.Errorf("export %s %s: %w", r.Kind, r.Name, err)
			}
		}
	}
	return append([]byte(preamble), file.Bytes()...), len(w.addresses), nil
}

type writer struct {
	addresses map[client.Ref]hcl.Traversal
	taken     map[string]bool
}

func (w *writer) resource(file *hclwrite.Body, kind specs.Kind, r client.Resource) error {
	var spec map[string]any
	decoder := json.NewDecoder(bytes.NewReader(r.Spec))
	decoder.UseNumber()
	if err := decoder.Decode(&spec); err != nil {
		return err
	}
	label := w.label(kind.Name, r.Name)
	address := hcl.Traversal{hcl.TraverseRoot{Name: kind.TerraformType()}, hcl.TraverseAttr{Name: label}}
	w.addresses[client.Ref{Kind: r.Kind, Name: r.Name}] = address

	file.AppendNewline()
	adopt := file.AppendNewBlock("import", nil).Body()
	adopt.SetAttributeTraversal("to", address)
	adopt.SetAttributeRaw("id", quoted(r.Name))
	file.AppendNewline()
	body := file.AppendNewBlock("resource", []string{kind.TerraformType(), label}).Body()
	body.SetAttributeRaw("name", quoted(r.Name))
	for _, f := range specs.Fields(kind.Spec) {
		text, isText := spec[f.Name].(string)
		switch {
		case spec[f.Name] == nil || f.Secret != "":
		case isText && f.Ref == "":
			body.SetAttributeRaw(f.Name, document(text))
		default:
			body.SetAttributeRaw(f.Name, w.value(spec[f.Name], f))
		}
	}
	return nil
}

// label makes an identifier of a name, which no other of its kind has.
func (w *writer) label(kind, name string) string {
	base := plain.Identifier(name)
	if base[0] <= '9' {
		base = "_" + base
	}
	label := base
	for n := 2; w.taken[kind+" "+label]; n++ {
		label = fmt.Sprintf("%s_%d", base, n)
	}
	w.taken[kind+" "+label] = true
	return label
}

// value writes a field's JSON value, or a part of it. A name of another resource becomes a reference.
func (w *writer) value(v any, f client.Field) hclwrite.Tokens {
	switch v := v.(type) {
	case string:
		if address, exported := w.addresses[client.Ref{Kind: f.Ref, Name: v}]; exported {
			return hclwrite.TokensForTraversal(append(slices.Clone(address), hcl.TraverseAttr{Name: "name"}))
		}
		return quoted(v)
	case json.Number:
		return hclwrite.TokensForValue(cty.MustParseNumberVal(v.String()))
	case bool:
		return hclwrite.TokensForValue(cty.BoolVal(v))
	case []any:
		items := make([]hclwrite.Tokens, len(v))
		for i, item := range v {
			items[i] = w.value(item, f)
		}
		return hclwrite.TokensForTuple(items)
	case map[string]any:
		return w.object(v, f)
	}
	return hclwrite.TokensForIdentifier("null")
}

func (w *writer) object(v map[string]any, f client.Field) hclwrite.Tokens {
	var members []hclwrite.ObjectAttrTokens
	if f.Type == client.TypeTextMap {
		for _, key := range slices.Sorted(maps.Keys(v)) {
			members = append(members, hclwrite.ObjectAttrTokens{Name: quoted(key), Value: w.value(v[key], f)})
		}
	}
	for _, inner := range f.Fields {
		if v[inner.Name] != nil {
			members = append(members, hclwrite.ObjectAttrTokens{Name: hclwrite.TokensForIdentifier(inner.Name), Value: w.value(v[inner.Name], inner)})
		}
	}
	return hclwrite.TokensForObject(members)
}
