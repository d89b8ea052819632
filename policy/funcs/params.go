package funcs

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// Kind tells how a parameter is passed.
type Kind int

// The kinds of parameter, as in Python.
const (
	Plain   Kind = iota // by position or by name
	Keyword             // by name only
	Rest                // *args
	Kwargs              // **kwargs
)

// Param describes one parameter.
type Param struct {
	Name     string
	Help     string
	Kind     Kind
	Required bool
	Default  any

	field []int
}

// Optional is a parameter for which being left out differs from being None.
type Optional struct {
	Value any
	Given bool
}

// Or returns the value passed, or fallback if there was none.
func (o Optional) Or(fallback any) any {
	if o.Given {
		return o.Value
	}
	return fallback
}

func (p Param) String() string {
	switch {
	case p.Kind == Rest:
		return "*" + p.Name
	case p.Kind == Kwargs:
		return "**" + p.Name
	case p.Required:
		return p.Name
	}
	return p.Name + "=" + value.Repr(p.Default)
}

// ParamsOf reads the tags that [Define] describes. It panics on a faulty
// declaration, such as one without help.
func ParamsOf(t reflect.Type) []Param {
	var params []Param
	afterRest := false
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		name, option, _ := strings.Cut(field.Tag.Get("arg"), ",")
		p := Param{Name: name, Help: field.Tag.Get("help"), Default: defaultOf(field), field: field.Index}
		if afterRest {
			p.Kind = Keyword
		}
		switch option {
		case "":
		case "required":
			p.Required = true
		case "keyword":
			p.Kind = Keyword
		case "rest":
			p.Kind, afterRest = Rest, true
		case "kwargs":
			p.Kind = Kwargs
		default:
			panic(fmt.Sprintf("funcs: %s.%s has the unknown option %q", t, field.Name, option))
		}
		if p.Name == "" || p.Help == "" {
			panic(fmt.Sprintf("funcs: %s.%s needs arg and help tags", t, field.Name))
		}
		params = append(params, p)
	}
	return params
}

func defaultOf(field reflect.StructField) any {
	text, ok := field.Tag.Lookup("default")
	switch kind := field.Type.Kind(); {
	case kind == reflect.Bool:
		return text == "true"
	case !ok:
		return nil
	case kind == reflect.String:
		return text
	case text == "true" || text == "false":
		return text == "true"
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	return text
}

// Bind fills the struct at target, whose parameters are params, as Python binds
// a call. Salt's own __pub_* arguments are passed over.
func Bind(target any, params []Param, args []any, kwargs *value.Map) error {
	fields := reflect.ValueOf(target).Elem()
	extra, err := unclaimed(params, kwargs)
	if err != nil {
		return err
	}
	given := len(args)
	for _, p := range params {
		field := fields.FieldByIndex(p.field).Addr().Interface()
		v, ok := kwargs.Lookup(p.Name)
		switch {
		case p.Kind == Rest:
			*field.(*[]any), args = args, nil
			continue
		case p.Kind == Kwargs:
			*field.(**value.Map) = extra.Clone()
			continue
		case p.Kind == Plain && len(args) > 0 && ok:
			return fmt.Errorf("got multiple values for argument '%s'", p.Name)
		case p.Kind == Plain && len(args) > 0:
			v, ok, args = args[0], true, args[1:]
		case !ok && p.Required:
			return fmt.Errorf("missing required argument '%s'", p.Name)
		}
		if err := p.assign(field, v, ok); err != nil {
			return fmt.Errorf("argument '%s' %w", p.Name, err)
		}
	}
	if len(args) > 0 {
		return fmt.Errorf("takes %d positional arguments but %d were given", given-len(args), given)
	}
	return nil
}

// unclaimed returns the keyword arguments that belong to **kwargs.
func unclaimed(params []Param, kwargs *value.Map) (*value.Map, error) {
	var extra *value.Map
	for key, v := range kwargs.All() {
		name := value.Str(key)
		named := func(p Param) bool { return p.Name == name && p.Kind <= Keyword }
		switch {
		case slices.ContainsFunc(params, named) || strings.HasPrefix(name, "__pub_") || name == "__kwarg__":
			continue
		case !slices.ContainsFunc(params, func(p Param) bool { return p.Kind == Kwargs }):
			return nil, fmt.Errorf("unknown or unsupported argument '%s'", name)
		case extra == nil:
			extra = &value.Map{}
		}
		extra.Set(key, v)
	}
	return extra, nil
}

func (p Param) assign(field, v any, given bool) error {
	if !given {
		v = p.Default
	}
	switch field := field.(type) {
	case *any:
		*field = v
	case *Optional:
		*field = Optional{v, given}
	case *bool:
		*field = value.Truthy(v)
	default:
		if v == nil {
			v = p.Default
		}
		if v != nil {
			return convert(field, v)
		}
	}
	return nil
}

func convert(field, v any) (err error) {
	want := ""
	switch field := field.(type) {
	case *string:
		switch v := v.(type) {
		case *value.Map, *value.List, value.Tuple:
			want = "text"
		case []byte:
			*field = string(v)
		default:
			*field = value.Str(v)
		}
	case *int:
		if *field, err = strconv.Atoi(strings.TrimSuffix(value.Str(v), ".0")); err != nil {
			want = "a whole number"
		}
	case *float64:
		if *field, err = strconv.ParseFloat(value.Str(v), 64); err != nil {
			want = "a number"
		}
	case **value.Map:
		if *field, _ = v.(*value.Map); *field == nil && value.Truthy(v) {
			want = "a dict"
		}
	default:
		panic(fmt.Sprintf("funcs: a parameter cannot be a %T", field))
	}
	if want != "" {
		return fmt.Errorf("must be %s, not %s", want, value.TypeName(v))
	}
	return nil
}

// Words reads an argument that is a list, or text with commas between its
// items. None has no words.
func Words(v any) []string {
	if _, isList := value.Items(v); isList || v == nil {
		return value.Strings(v)
	}
	words := strings.Split(value.Str(v), ",")
	for i, word := range words {
		words[i] = strings.TrimSpace(word)
	}
	return words
}
