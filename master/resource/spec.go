package resource

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/master/client"
)

// object is a JSON object whose members have yet to be read.
type object map[string]json.RawMessage

func (o object) text(name string) (text string) {
	_ = json.Unmarshal(o[name], &text) // an absent one is empty
	return text
}

func (o object) setText(name, text string) { o[name], _ = json.Marshal(text) }

func (o object) json() []byte {
	text, _ := json.Marshal(o) // its members were read from JSON
	return text
}

// reader checks a spec against its fields, and collects the resources that it names.
type reader struct{ refs []ref }

func (r *reader) object(path string, text json.RawMessage, fields []client.Field) (object, error) {
	members := object{}
	if !absent(text) && json.Unmarshal(text, &members) != nil {
		return nil, fmt.Errorf("%s must be a map, not %.40s", path, text)
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if slices.Contains(names, name) {
			continue
		}
		if hint := suggest.Hint(name, names); hint != "" {
			return nil, fmt.Errorf("%s has no field %.40q%s", path, name, hint)
		}
		return nil, fmt.Errorf("%s has no field %.40q; there are %s", path, name, strings.Join(names, ", "))
	}
	for _, f := range fields {
		var err error
		if !absent(members[f.Name]) {
			members[f.Name], err = r.field(path+"."+f.Name, members[f.Name], f)
		} else if delete(members, f.Name); f.Required {
			err = fmt.Errorf("%s.%s is required. %s", path, f.Name, f.Help)
		}
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

func absent(text json.RawMessage) bool {
	return len(text) == 0 || string(text) == "null" || string(text) == `""`
}

// field gives a value as its field's type takes it.
func (r *reader) field(path string, text json.RawMessage, f client.Field) (json.RawMessage, error) {
	switch f.Type {
	case client.TypeText, client.TypeDuration:
		return r.text(path, text, f)
	case client.TypeInteger:
		return text, must[int64](path, text, "a whole number")
	case client.TypeNumber:
		return text, must[float64](path, text, "a number")
	case client.TypeBool:
		return text, must[bool](path, text, "true or false")
	case client.TypeObject:
		members, err := r.object(path, text, f.Fields)
		return members.json(), err
	case client.TypeTexts:
		f.Type = client.TypeText
		return r.list(path, text, f)
	case client.TypeObjects:
		f.Type = client.TypeObject
		return r.list(path, text, f)
	case client.TypeTextMap:
		return r.textMap(path, text, f)
	}
	return text, nil
}

func must[T any](path string, text json.RawMessage, what string) error {
	if json.Unmarshal(text, new(T)) != nil {
		return fmt.Errorf("%s must be %s, not %.40s", path, what, text)
	}
	return nil
}

// text also takes a number or a truth value, as it is written.
func (r *reader) text(path string, raw json.RawMessage, f client.Field) (json.RawMessage, error) {
	text := string(raw)
	if json.Unmarshal(raw, &text) != nil && bytes.ContainsAny(raw, "[{") {
		return nil, fmt.Errorf("%s must be text, not a list or a map: put it in quotes", path)
	}
	if len(f.Choices) > 0 && !slices.Contains(f.Choices, text) {
		return nil, fmt.Errorf("%s must be one of %s, not %.40q", path, strings.Join(f.Choices, ", "), text)
	}
	if f.Type == client.TypeDuration {
		if _, err := duration.Parse(text); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if named := (ref{f.Ref, text}); f.Ref != "" && !slices.Contains(r.refs, named) {
		if err := CheckName(text); err != nil {
			return nil, fmt.Errorf("%s must name a %s: %w", path, f.Ref, err)
		}
		r.refs = append(r.refs, named)
	}
	return json.Marshal(text)
}

func (r *reader) list(path string, text json.RawMessage, each client.Field) (_ json.RawMessage, err error) {
	var items []json.RawMessage
	if json.Unmarshal(text, &items) != nil {
		return nil, fmt.Errorf("%s must be a list, as in [one, two], not %.40s", path, text)
	}
	for i := range items {
		if items[i], err = r.field(fmt.Sprintf("%s[%d]", path, i), items[i], each); err != nil {
			return nil, err
		}
	}
	return json.Marshal(items)
}

func (r *reader) textMap(path string, text json.RawMessage, each client.Field) (_ json.RawMessage, err error) {
	var members object
	if json.Unmarshal(text, &members) != nil {
		return nil, fmt.Errorf("%s must be a map, not %.40s", path, text)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if members[name], err = r.text(path+"."+name, members[name], each); err != nil {
			return nil, err
		}
	}
	return members.json(), nil
}
