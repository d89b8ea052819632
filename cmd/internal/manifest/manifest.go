// Package manifest reads and writes files of resources: YAML documents, or JSON.
// Start at [Read] and [Write].
//
// Unlike Salt's YAML, a value stays as it is written. 0644, 16:10 and no are text.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// MaxBytes bounds a file, also once its aliases are expanded.
const MaxBytes = 16 << 20

// Read gives the resources of a file. Each document is one, or a list of them.
func Read(data []byte) (resources []client.Resource, err error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB: split it", MaxBytes>>20)
	}
	var w writer
	for decoder := yaml.NewDecoder(strings.NewReader(textfile.Clean(data))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return resources, nil
		} else if err != nil {
			return nil, err
		}
		items := document.Content
		if len(items) == 1 && items[0].Kind == yaml.SequenceNode {
			items = items[0].Content
		}
		for _, item := range items {
			if item.ShortTag() == "!!null" {
				continue
			}
			r, err := w.resource(item)
			if err != nil {
				return nil, err
			}
			resources = append(resources, r)
		}
	}
}

func fault(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}

// writer turns YAML into JSON. It keeps all that it has written, which bounds it.
type writer struct{ bytes.Buffer }

func (w *writer) resource(n *yaml.Node) (r client.Resource, _ error) {
	if n.Kind != yaml.MappingNode {
		return r, fault(n, "a resource is a map with kind, name and spec")
	}
	if err := checkKeys(n); err != nil {
		return r, err
	}
	for i := 0; i < len(n.Content); i += 2 {
		key, member, start := n.Content[i], n.Content[i+1], w.Len()
		if err := w.value(member, 0); err != nil {
			return r, err
		}
		text := bytes.Clone(w.Bytes()[start:])
		switch key.Value {
		case "kind":
			r.Kind = member.Value
		case "name":
			r.Name = member.Value
		case "hash":
			r.Hash = member.Value
		case "spec":
			r.Spec = text
		case "enabled":
			if json.Unmarshal(text, &r.Enabled) != nil {
				return r, fault(member, "enabled must be true or false")
			}
		case "managed_by", "off", "updated", "updated_by": // what `brine get --json` adds
		default:
			return r, fault(key, "a resource has kind, name, spec and enabled, not %.40q%s", key.Value, suggest.Hint(key.Value, []string{"kind", "name", "spec", "enabled"}))
		}
	}
	if r.Kind == "" || r.Name == "" {
		return r, fault(n, "a resource needs a kind and a name")
	}
	return r, nil
}

func checkKeys(n *yaml.Node) error {
	seen := map[string]bool{}
	for i := 0; i < len(n.Content); i += 2 {
		switch key := n.Content[i]; {
		case key.Kind != yaml.ScalarNode:
			return fault(key, "a key must be text: put a value that begins with { in quotes")
		case key.ShortTag() == "!!merge":
			return fault(key, "<< is not supported: write the keys out")
		case seen[key.Value]:
			return fault(key, "%.40q is given twice: remove one, or put a line of --- between two resources", key.Value)
		default:
			seen[key.Value] = true
		}
	}
	return nil
}

func (w *writer) value(n *yaml.Node, depth int) error {
	switch {
	case depth > value.MaxDepth || w.Len() > MaxBytes:
		return fault(n, "the value is too deep or too large, with its aliases expanded")
	case n.Kind == yaml.AliasNode:
		return w.value(n.Alias, depth+1)
	case !strings.HasPrefix(n.ShortTag(), "!!"):
		return fault(n, "the tag %.40s is not supported: put a value that begins with ! in quotes", n.Tag)
	case n.Kind == yaml.SequenceNode:
		return w.members(n.Content, "[]", 1, depth)
	case n.Kind == yaml.MappingNode:
		if err := checkKeys(n); err != nil {
			return err
		}
		return w.members(n.Content, "{}", 2, depth)
	}
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		w.WriteString("null")
	case tag == "!!bool" && json.Valid([]byte(strings.ToLower(n.Value))):
		w.WriteString(strings.ToLower(n.Value))
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(n.Value)):
		w.WriteString(n.Value)
	default:
		w.text(n.Value)
	}
	return nil
}

// members writes a list's items, or with a step of 2 a map's keys and values.
func (w *writer) members(nodes []*yaml.Node, brackets string, step, depth int) error {
	w.WriteByte(brackets[0])
	for i := 0; i < len(nodes); i += step {
		if i > 0 {
			w.WriteByte(',')
		}
		if step == 2 {
			w.text(nodes[i].Value)
			w.WriteByte(':')
		}
		if err := w.value(nodes[i+step-1], depth+1); err != nil {
			return err
		}
	}
	return w.WriteByte(brackets[1])
}

func (w *writer) text(s string) {
	quoted, _ := json.Marshal(s) // a text always encodes
	w.Write(quoted)
}
