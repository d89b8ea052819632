package filters

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

// toXML writes a dict with one key as a document. In a dict, a scalar becomes
// an attribute, a dict a child, and a list a child for each of its items.
func toXML(c py.Call) any {
	root := c.Map(0)
	if root.Len() == 0 {
		panic(py.Errorf("xml() needs a dict with a key"))
	}
	w := xmlWriter{Call: c}
	w.out.WriteString("<?xml version=\"1.0\" ?>\n")
	tag, content := root.At(root.Len() - 1)
	if isList(content) {
		panic(py.Errorf("xml() needs a single root, not a list"))
	}
	w.element(tag, content, "")
	return py.Markup(c.Made(w.out.String()))
}

type xmlWriter struct {
	py.Call
	out strings.Builder
}

func (w *xmlWriter) escaped(v any) string {
	s := w.Str(v)
	for _, pair := range [...][2]string{{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {`"`, "&quot;"}} {
		s = w.Replace(s, pair[0], pair[1], -1)
	}
	return s
}

func (w *xmlWriter) name(v any) string {
	if name := text(w.Call, v); matchesWhole(`[^\W\d][\w.:-]*`, name) {
		return name
	}
	panic(py.Errorf("xml(): %s cannot be the name of an element or attribute", py.Brief(v)))
}

func (w *xmlWriter) element(tag, content any, margin string) {
	w.Enter()
	defer w.Leave()
	w.Step(1)
	w.FitText(w.out.Len())
	switch m, isDict := content.(*value.Map); {
	case isDict:
		w.parent(w.name(tag), m, margin)
	case isList(content):
		for _, item := range w.Items(content) {
			w.element(tag, item, margin)
		}
	case content == nil:
		panic(py.Errorf("xml() has no form for None in a list"))
	case content == "":
		fmt.Fprintf(&w.out, "%s<%s/>\n", margin, w.name(tag))
	default:
		fmt.Fprintf(&w.out, "%s<%s>%s</%[2]s>\n", margin, w.name(tag), w.escaped(content))
	}
}

func (w *xmlWriter) parent(tag string, content *value.Map, margin string) {
	w.out.WriteString(margin + "<" + tag)
	var children value.Map
	for key, v := range content.All() {
		if isList(v) || is[*value.Map](v) {
			children.Set(key, v)
		} else {
			fmt.Fprintf(&w.out, ` %s="%s"`, w.name(key), w.escaped(v))
			w.FitText(w.out.Len())
		}
	}
	if children.Len() == 0 {
		w.out.WriteString("/>\n")
		return
	}
	w.out.WriteString(">\n")
	for key, v := range children.All() {
		w.element(key, v, margin+" ")
	}
	w.out.WriteString(margin + "</" + tag + ">\n")
}
