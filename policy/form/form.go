// Package form checks a runbook's form, and puts its values into the runbook's
// arguments. The arguments are parsed first, so no value can add to them.
// Start at [Form.Fill].
package form

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/suggest"
)

// Limits on a form.
const (
	MaxFields = 64
	MaxValue  = 4096 // bytes
)

// Field is one input.
type Field struct {
	Name, Help string
	Type       string // "string" if empty, "integer" or "boolean"
	Required   bool
	Default    string
	Choices    []string
	Pattern    string
}

// Form is some fields, and the words of a command line that use them as $(name).
type Form struct {
	Fields []Field
	Args   []string
}

func isName(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}

func (f Field) isText() bool { return cmp.Or(f.Type, "string") == "string" }

// free reports whether the field takes any text.
func (f Field) free() bool { return f.isText() && f.Pattern == "" && len(f.Choices) == 0 }

func (f Field) check() error {
	if !isName(f.Name) {
		return errors.New("a name is made of a to z, digits and _")
	} else if _, err := regexp.Compile(f.Pattern); err != nil {
		return fmt.Errorf("pattern: %w", err)
	} else if f.Required && f.Default != "" {
		return errors.New("it is required, so its default would never count: remove one")
	}
	for _, text := range append(slices.Clone(f.Choices), f.Default) {
		if _, err := f.read(text); text != "" && err != nil {
			return fmt.Errorf("'%.40s' %w", text, err)
		}
	}
	return nil
}

// read gives the value of what was typed. Its errors complete "the value".
func (f Field) read(text string) (any, error) {
	switch {
	case len(text) > MaxValue || strings.ContainsFunc(text, unicode.IsControl):
		return nil, fmt.Errorf("must be one line of at most %d bytes", MaxValue)
	case len(f.Choices) > 0 && !slices.Contains(f.Choices, text):
		return nil, fmt.Errorf("must be one of %s", strings.Join(f.Choices, ", "))
	case f.Pattern != "":
		if matches, _ := regexp.MatchString(`\A(?:`+f.Pattern+`)\z`, text); !matches { // one that does not compile matches nothing
			return nil, fmt.Errorf("must match %s", f.Pattern)
		}
	}
	switch f.Type {
	case "integer":
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
		return nil, errors.New("must be a whole number")
	case "boolean":
		if word := strings.ToLower(text); word == "true" || word == "false" {
			return word == "true", nil
		}
		return nil, errors.New("must be true or false")
	}
	return text, nil
}

// Check refuses a form that is at fault, whatever is filled in.
func (f Form) Check() error {
	if len(f.Fields) > MaxFields {
		return fmt.Errorf("a form may have %d fields", MaxFields)
	}
	unused := map[string]bool{}
	for _, field := range f.Fields {
		if err := field.check(); err != nil {
			return fmt.Errorf("the field '%.40s': %w", field.Name, err)
		} else if unused[field.Name] {
			return fmt.Errorf("two fields are named '%s'", field.Name)
		}
		unused[field.Name] = true
	}
	_, err := f.expand(func(field Field, whole bool) (any, error) {
		if delete(unused, field.Name); !whole && field.free() {
			return nil, fmt.Errorf("$(%s) is part of a longer text, where any value could change its meaning: give the field a pattern or choices", field.Name)
		}
		return "", nil
	})
	if names := slices.Sorted(maps.Keys(unused)); err == nil && len(names) > 0 {
		return fmt.Errorf("no argument uses $(%s)", names[0])
	}
	return err
}

func (f Form) field(name string) (Field, error) {
	var names []string
	for _, field := range f.Fields {
		if names = append(names, field.Name); field.Name == name {
			return field, nil
		}
	}
	return Field{}, fmt.Errorf("there is no field '%.40s'%s", name, suggest.Hint(name, names))
}

// Fill gives Salt's list of arguments for what was typed. A field without a
// value is None, or "" within a text, and a keyword that is only that is left out.
func (f Form) Fill(typed map[string]string) ([]any, error) {
	for _, name := range slices.Sorted(maps.Keys(typed)) {
		if _, err := f.field(name); err != nil {
			return nil, err
		}
	}
	return f.expand(func(field Field, _ bool) (any, error) {
		text := cmp.Or(typed[field.Name], field.Default)
		if text == "" && field.Required {
			return nil, fmt.Errorf("the field '%s' must be filled in", field.Name)
		} else if text == "" {
			return nil, nil
		}
		v, err := field.read(text)
		if err != nil {
			return nil, fmt.Errorf("the value of '%s' %w", field.Name, err)
		}
		return v, nil
	})
}
