package saltconf

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
)

// option is a struct field that an option is read into. Its tags are:
//
//	opt      the option's name
//	default  JSON, or else plain text in which ROLE stands for master or minion;
//	         without one, an option that is not set stays out of Opts
//	oneof    the valid values of a text option, in any case
//	range    the least and the greatest value of a whole number
//	rooted   "true" for a path that lies under root_dir
//	help     its entry in the manual
type option struct {
	tag   reflect.StructTag
	field reflect.Value
}

func (o option) name() string { return o.tag.Get("opt") }

// options yields the options of the struct that target points to, and of those
// that it embeds.
func options(target any) iter.Seq[option] {
	return func(yield func(option) bool) {
		v := reflect.ValueOf(target).Elem()
		for _, f := range reflect.VisibleFields(v.Type()) {
			if o := (option{f.Tag, v.FieldByIndex(f.Index)}); o.name() != "" && !yield(o) {
				return
			}
		}
	}
}

func parseDefault(text, role string) any {
	if text == "" {
		return nil
	}
	if v, err := pyjson.Load(text); err == nil {
		return v
	}
	return strings.ReplaceAll(text, "ROLE", role)
}

// bind fills target's options from c.Opts, and c.Opts with their defaults.
func (c *Config) bind(target any, role string) error {
	var errs []error
	for o := range options(target) {
		v := c.Opts.Get(o.name())
		if v == nil {
			v = parseDefault(o.tag.Get("default"), role)
		}
		if path, ok := v.(string); ok && o.tag.Get("rooted") != "" && (path != "" || o.tag.Get("default") != "") {
			v = underRoot(c.Opts.Text("root_dir"), path)
		}
		v, err := o.set(v)
		if err != nil {
			errs = append(errs, c.Errorf(o.name(), "%v", err))
		}
		if v != nil || o.tag.Get("default") != "" {
			c.Opts.Set(o.name(), v)
		}
	}
	return errors.Join(errs...)
}

// set stores v in the field, and returns the form of it that Opts is to hold.
func (o option) set(v any) (any, error) {
	if v == nil {
		return nil, nil
	}
	converted, err := convert(v, o.field.Interface())
	if err != nil {
		return v, err
	}
	switch typed := converted.(type) {
	case string:
		if valid := strings.Fields(o.tag.Get("oneof")); len(valid) > 0 {
			if typed = strings.ToLower(typed); !slices.Contains(valid, typed) {
				return v, fmt.Errorf("'%v' is not one of %s%s", converted, strings.Join(valid, ", "), suggest.Hint(typed, valid))
			}
		}
		v, converted = typed, typed
	case int:
		if least, most, ok := strings.Cut(o.tag.Get("range"), " "); ok && (typed < atoi(least) || typed > atoi(most)) {
			return v, fmt.Errorf("%d is not between %s and %s", typed, least, most)
		}
		v = int64(typed)
	case Roots:
		v = typed.value()
	case *value.Map:
		v = typed
	}
	o.field.Set(reflect.ValueOf(converted))
	return v, nil
}

func atoi(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}
