package netconf

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The limits of one document.
const (
	maxDepth    = 200
	maxElements = 2 << 20
)

// Node is an XML element. Names keep the prefixes that they were written with,
// since YANG's values refer to them. A nil Node is an element that is missing.
type Node struct {
	Name     xml.Name
	Attrs    []xml.Attr
	Value    string
	Children []*Node
}

// ParseXML returns a node without a name, whose children are the elements of a text.
func ParseXML(text string) (*Node, error) {
	decoder := xml.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // devices declare US-ASCII
	open, texts := []*Node{{}}, [][]byte{nil}
	for elements := 0; ; {
		token, err := decoder.RawToken()
		depth := len(open) - 1
		top := open[depth]
		switch {
		case errors.Is(err, io.EOF) && depth > 0:
			return nil, fmt.Errorf("the XML ends inside <%s>", top.Name.Local)
		case errors.Is(err, io.EOF) && strings.TrimSpace(string(texts[0])) != "":
			return nil, errors.New("there is text outside the XML's elements")
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, err
		}
		switch t := token.(type) {
		case xml.StartElement:
			if elements++; elements > maxElements || depth == maxDepth {
				return nil, fmt.Errorf("the XML has more than %d elements or %d levels", maxElements, maxDepth)
			}
			n := &Node{Name: t.Name, Attrs: t.Attr}
			top.Children, open, texts = append(top.Children, n), append(open, n), append(texts, nil)
		case xml.EndElement:
			if t.Name != top.Name {
				return nil, fmt.Errorf("the XML has </%s> where it is not open", t.Name.Local)
			}
			if len(top.Children) == 0 {
				top.Value = string(texts[depth])
			}
			open, texts = open[:depth], texts[:depth]
		case xml.CharData:
			texts[depth] = append(texts[depth], t...)
		}
	}
}

// All returns the elements at a path such as "system/hostname". Prefixes are ignored.
func (n *Node) All(path string) (found []*Node) {
	if n == nil {
		return nil
	}
	name, rest, deeper := strings.Cut(path, "/")
	for _, child := range n.Children {
		if child.Name.Local == name && deeper {
			found = append(found, child.All(rest)...)
		} else if child.Name.Local == name {
			found = append(found, child)
		}
	}
	return found
}

// Find returns the first element at a path, or nil.
func (n *Node) Find(path string) *Node {
	if found := n.All(path); len(found) > 0 {
		return found[0]
	}
	return nil
}

// Below returns the elements with a name at any depth, but none within another.
func (n *Node) Below(name string) (found []*Node) {
	if n == nil {
		return nil
	}
	for _, child := range n.Children {
		if child.Name.Local == name {
			found = append(found, child)
		} else {
			found = append(found, child.Below(name)...)
		}
	}
	return found
}

// Text returns the trimmed text at a path, or "".
func (n *Node) Text(path string) string {
	if found := n.Find(path); found != nil {
		return strings.TrimSpace(found.Value)
	}
	return ""
}

// Attr returns an attribute's value, or "".
func (n *Node) Attr(name string) string {
	if n != nil {
		if i := slices.IndexFunc(n.Attrs, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
			return n.Attrs[i].Value
		}
	}
	return ""
}

// Inner writes the children, one element to a line. They take with them the prefixes that n declares.
func (n *Node) Inner() string {
	var b strings.Builder
	for _, child := range n.Children {
		alone := *child
		for _, a := range n.Attrs {
			if a.Name.Space == "xmlns" && !slices.ContainsFunc(child.Attrs, func(own xml.Attr) bool { return own.Name == a.Name }) {
				alone.Attrs = append(slices.Clip(alone.Attrs), a)
			}
		}
		alone.write(&b, "")
	}
	return b.String()
}

func (n *Node) write(b *strings.Builder, indent string) {
	b.WriteString(indent + "<" + written(n.Name))
	for _, a := range n.Attrs {
		b.WriteString(" " + written(a.Name) + `="` + strings.ReplaceAll(Escape(a.Value), `"`, "&quot;") + `"`)
	}
	switch {
	case len(n.Children) > 0:
		b.WriteString(">\n")
		for _, child := range n.Children {
			child.write(b, indent+"  ")
		}
		b.WriteString(indent + "</" + written(n.Name) + ">\n")
	case n.Value == "":
		b.WriteString("/>\n")
	default:
		b.WriteString(">" + Escape(n.Value) + "</" + written(n.Name) + ">\n")
	}
}

func written(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;")

// Escape makes text fit between two tags.
func Escape(text string) string { return escaper.Replace(text) }

// Element writes an element that holds text.
func Element(name, text string) string { return "<" + name + ">" + Escape(text) + "</" + name + ">" }
