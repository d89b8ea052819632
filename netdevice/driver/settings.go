package driver

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
)

// A setter stores the pillar value at path. Its errors never quote the value, which may be a secret.
type setter func(path string, v any) error

// settings has a setter for each name and its aliases, separated by spaces. As in Salt, the first that is set wins.
type settings map[string]setter

func (s settings) read(path string, v any) error {
	m, ok := v.(*value.Map)
	if !ok {
		return fmt.Errorf("pillar %s must be a map, not %s", path, value.TypeName(v))
	}
	var known, groups []string
	for group := range s {
		groups = append(groups, group)
		known = append(known, strings.Fields(group)...)
	}
	slices.Sort(known)
	slices.Sort(groups)
	for key := range m.All() {
		if name := value.Str(key); !slices.Contains(known, name) {
			return fmt.Errorf("pillar %s:%s is not a setting that Brine supports%s", path, name, suggest.Hint(name, known))
		}
	}
	for _, group := range groups {
		for name := range strings.FieldsSeq(group) {
			if v := m.Get(name); v != nil && v != "" {
				if err := s[group](path+":"+name, v); err != nil {
					return err
				}
				break
			}
		}
	}
	return nil
}

func text(to *string) setter {
	const limit = 64 << 10
	return func(path string, v any) error {
		switch v.(type) {
		case string, int64:
			if *to = value.Str(v); len(*to) > limit {
				return fmt.Errorf("pillar %s is longer than %d bytes", path, limit)
			}
			return nil
		}
		return fmt.Errorf("pillar %s must be text, not %s; put it in quotes", path, value.TypeName(v))
	}
}

func oneOf(to *string, choices ...string) setter {
	return func(path string, v any) error {
		if *to = strings.ToLower(value.Str(v)); !slices.Contains(choices, *to) {
			return fmt.Errorf("pillar %s must be %s", path, strings.Join(choices, " or "))
		}
		return nil
	}
}

func flag(to *bool) setter {
	return func(path string, v any) error {
		var ok bool
		if *to, ok = v.(bool); !ok {
			return fmt.Errorf("pillar %s must be true or false", path)
		}
		return nil
	}
}

func port(to *int) setter {
	return func(path string, v any) error {
		n, err := strconv.ParseUint(value.Str(v), 10, 16)
		if err != nil || n == 0 {
			return fmt.Errorf("pillar %s must be a number from 1 to 65535", path)
		}
		*to = int(n)
		return nil
	}
}

func seconds(to *time.Duration) setter {
	return func(path string, v any) error {
		if n, err := strconv.ParseFloat(value.Str(v), 64); err == nil && n >= 0.001 && n <= 86400 {
			*to = duration.Seconds(n)
			return nil
		}
		return fmt.Errorf("pillar %s must be a number of seconds above 0 and up to 86400", path)
	}
}

// only accepts the one value that describes what Brine does.
func only(want bool, why string) setter {
	return func(path string, v any) error {
		if v != want {
			return fmt.Errorf("pillar %s can only be %t: %s", path, want, why)
		}
		return nil
	}
}

func refuse(why string) setter {
	return func(path string, _ any) error { return fmt.Errorf("pillar %s is not supported: %s", path, why) }
}

func anything(string, any) error { return nil }
