package filters

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

// Writing or reading a document costs about a step for this many bytes.
const bytesPerStep = 8

func serializeFilters() []*py.Builtin {
	return []*py.Builtin{
		defined("yaml(value, flow_style=True)", func(c py.Call) any { return toYAML(c, c.Args[0]) }),
		defined("dict_to_sls_yaml_params(value, flow_style=False)", func(c py.Call) any {
			return toYAML(c, convert(c.Run, c.Pairs(c.Map(0)), func(pair any) any { return value.MapOf(pair.(value.Tuple)...) }))
		}),
		defined("json(value, sort_keys=True, indent=None)", func(c py.Call) any {
			return py.Markup(toJSON(c, 2, pyjson.Options{SortKeys: c.Bool(1)}))
		}),
		defined("tojson(val, indent=None, sort_keys=False, ensure_ascii=True, separators=None)", safeJSON),
		defined("xml(value)", toXML),
		defined("python(value)", func(c py.Call) any { return py.Markup(pretty(c)) }),
		py.Def("pprint(value)", func(c py.Call) any { return pretty(c) }),
		defined("load_yaml(value)", func(c py.Call) any { return load(c, yaml.Load) }),
		defined("load_json(value)", func(c py.Call) any { return load(c, pyjson.Load) }),
		defined("load_text(value)", func(c py.Call) any { return moduleText(c) }),
		py.Def("yaml_dquote(text)", func(c py.Call) any { return doubleQuoted(c, c.String(0)) }),
		py.Def("yaml_squote(text)", singleQuoted),
		py.Def("yaml_encode(data)", yamlScalar),
	}
}

func written(c py.Call, document string, err error) string {
	c.Step(len(document) / bytesPerStep)
	return c.Made(py.Must(document, err))
}

func toYAML(c py.Call, v any) py.Markup {
	o := yaml.Options{SortKeys: true, Flow: yaml.FlowNever}
	if c.Args[1] == nil {
		o.Flow = yaml.FlowLeaves
	} else if c.Bool(1) {
		o.Flow = yaml.FlowAlways
	}
	o.Default = func(v any) (any, error) {
		if is[*py.Set](v) { // which Salt writes under a tag that no state can use
			return c.List(c.Items(v)), nil
		}
		return nil, errors.ErrUnsupported
	}
	document, err := yaml.Dump(v, o)
	return py.Markup(strings.TrimSuffix(strings.TrimFunc(written(c, document, err), value.IsSpace), "\n..."))
}

// toJSON writes the subject, indented as argument i says.
func toJSON(c py.Call, i int, o pyjson.Options) string {
	var isText bool
	if o.Indent, isText = py.Text(c.Args[i]); !isText && c.Args[i] != nil {
		o.Indent = c.Repeat(" ", c.Int(i))
	}
	o.Multiline = c.Args[i] != nil
	o.Default = func(v any) (any, error) {
		if s, ok := py.Text(v); ok {
			return s, nil
		} else if py.TypeName(v) == "tuple" {
			return value.Tuple(c.Items(v)), nil
		} else if py.Iterable(v) && !is[[]byte](v) {
			return nil, fmt.Errorf("JSON has no form for a %s; apply the list filter first", py.TypeName(v))
		}
		return nil, fmt.Errorf("JSON has no form for a %s", py.TypeName(v))
	}
	document, err := pyjson.Dump(c.Args[0], o)
	return written(c, document, err)
}

// safeJSON is JSON without the characters that mean something in HTML.
func safeJSON(c py.Call) any {
	o := pyjson.Options{SortKeys: c.Bool(2), EnsureASCII: c.Bool(3)}
	if c.Args[4] != nil {
		pair := c.Unpack(c.Args[4], 2)
		o.ItemSeparator, o.KeySeparator = text(c, pair[0]), text(c, pair[1])
	}
	document := toJSON(c, 1, o)
	for _, pair := range [...][2]string{{"<", `\u003c`}, {">", `\u003e`}, {"&", `\u0026`}, {"'", `\u0027`}} {
		document = c.Replace(document, pair[0], pair[1], -1)
	}
	return document
}

func pretty(c py.Call) string {
	short := c.Repr(c.Args[0]) // which also finds data that is too large or too deep
	if m, ok := c.Args[0].(*value.Map); ok && m.Ordered && len(short) <= 80 {
		return short
	} else if v := c.Args[0]; !isList(v) && !is[*value.Map](v) && !is[value.Tuple](v) && !is[string](v) {
		return short
	}
	document, err := outputter.Format("pprint", c.Args[0], outputter.Options{})
	return written(c, document, err)
}

// moduleText returns the subject, or its output if it is an imported template.
func moduleText(c py.Call) any {
	if py.TypeName(c.Args[0]) == "TemplateModule" {
		return c.String(0)
	}
	return c.Args[0]
}

func load(c py.Call, parse func(string) (any, error)) any {
	subject := moduleText(c)
	if data, ok := subject.([]byte); ok {
		subject = string(data)
	}
	document := text(c, subject)
	c.Step(len(document) / bytesPerStep)
	c.Alloc(len(document) * bytesPerStep)
	v, err := parse(document)
	if fault, ok := errors.AsType[*yaml.Error](err); ok {
		panic(&py.Error{Err: errors.New("YAML: " + fault.Msg), Text: document, Line: fault.Line, Column: fault.Column})
	} else if fault, ok := errors.AsType[*pyjson.Error](err); ok {
		panic(&py.Error{Err: errors.New("JSON: " + fault.Msg), Text: document, Line: fault.Line, Column: fault.Column})
	}
	return py.Must(v, err)
}

func doubleQuoted(c py.Call, s string) string {
	document, err := yaml.Dump(s, yaml.Options{Quote: '"', Width: -1, EscapeUnicode: true})
	return strings.TrimSuffix(written(c, document, err), "\n")
}

// singleQuoted adds a line end to each run of them, because YAML folds away the first.
func singleQuoted(c py.Call) any {
	var b strings.Builder
	previous := ' '
	for _, r := range c.Replace(c.String(0), "'", "''", -1) {
		if r == '\n' && !strings.ContainsRune("\n\u0085\u2028\u2029", previous) {
			b.WriteRune(r)
		}
		b.WriteRune(r)
		previous = r
	}
	return c.Made("'" + b.String() + "'")
}

func yamlScalar(c py.Call) any {
	v := c.Args[0]
	if s, ok := v.(string); ok {
		return doubleQuoted(c, s)
	} else if v != nil && !py.IsNumber(v) {
		panic(c.Wrong(0, "a string, a number, a boolean or None"))
	}
	scalar, _, _ := strings.Cut(py.Must(yaml.Dump(v, yaml.Options{})), "\n")
	return scalar
}
