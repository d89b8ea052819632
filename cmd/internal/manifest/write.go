package manifest

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/brinemesh/brine/master/client"
)

// Write prints resources as YAML that [Read] takes back.
func Write(w io.Writer, resources []client.Resource) error {
	if len(resources) == 0 {
		return nil
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	for _, r := range resources {
		decoder := json.NewDecoder(bytes.NewReader(r.Spec))
		decoder.UseNumber()
		spec, err := nodeOf(decoder)
		if err != nil {
			return err
		}
		members := []*yaml.Node{text("kind"), text(r.Kind), text("name"), text(r.Name), text("spec"), spec}
		if err := encoder.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: members}); err != nil {
			return err
		}
	}
	return encoder.Close()
}

// text writes lines as a block, where they read back the same.
func text(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	hidden := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
	if s == "<<" || strings.ContainsFunc(s, hidden) || strings.IndexFunc(s, unicode.IsSpace) == 0 {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// nodeOf reads the next JSON value, with its keys in order.
func nodeOf(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		return text(token), nil
	case json.Delim:
		n := &yaml.Node{Kind: yaml.SequenceNode}
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for decoder.More() {
			member, err := nodeOf(decoder)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, member)
		}
		_, err = decoder.Token()
		return n, err
	}
	plain, err := json.Marshal(token)
	return &yaml.Node{Kind: yaml.ScalarNode, Value: string(plain)}, err
}
