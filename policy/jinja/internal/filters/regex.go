package filters

import (
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func regexFilters() []*py.Builtin {
	return []*py.Builtin{
		py.Def("regex_escape(value)", func(c py.Call) any { return c.Made(pyre.Escape(c.Text(0))) }),
		py.Def("regex_search(txt, rgx, ignorecase=False, multiline=False)", groups((*pyre.Regexp).Search)),
		py.Def("regex_match(txt, rgx, ignorecase=False, multiline=False)", groups((*pyre.Regexp).Match)),
		py.Def("regex_replace(txt, rgx, val, ignorecase=False, multiline=False)", func(c py.Call) any {
			defer c.Spend(time.Now())
			replaced, _, err := pattern(c).Sub(c.Text(2), c.Text(0), 0)
			return c.Made(py.Must(replaced, err))
		}),
		py.Def("check_whitelist_blacklist(value, whitelist=None, blacklist=None)", func(c py.Call) any {
			return (!c.Bool(2) || !listed(c, 2)) && (!c.Bool(1) || listed(c, 1))
		}),
	}
}

// pattern compiles the second argument with the flags that the last two are.
func pattern(c py.Call) *pyre.Regexp {
	var flags pyre.Flags
	if c.Bool(len(c.Args) - 2) {
		flags |= pyre.IgnoreCase
	}
	if c.Bool(len(c.Args) - 1) {
		flags |= pyre.Multiline
	}
	return py.Must(pyre.Compile(c.Text(1), flags))
}

// groups gives the groups of a match, or the whole of it if there are none.
func groups(search func(*pyre.Regexp, string) (*pyre.Match, error)) func(py.Call) any {
	return func(c py.Call) any {
		defer c.Spend(time.Now())
		re := pattern(c)
		m := py.Must(search(re, c.Text(0)))
		if m == nil {
			return nil
		} else if re.NumGroups() > 0 {
			return value.Tuple(c.List(m.Groups()).Items)
		}
		whole, _ := m.Group(0)
		return value.Tuple{whole}
	}
}

// matchesWhole reports whether a pattern is sound and matches all of s.
func matchesWhole(pattern, s string) bool {
	re, err := pyre.Compile(pattern, 0)
	return err == nil && py.Must(re.FullMatch(s)) != nil
}

// listed reports whether the subject matches a glob or regular expression in argument i.
func listed(c py.Call, i int) bool {
	patterns := c.Args[i : i+1]
	if _, single := py.Text(c.Args[i]); !single {
		patterns = c.All(i)
	}
	s, isText := py.Text(c.Args[0])
	return isText && slices.ContainsFunc(patterns, func(v any) bool {
		defer c.Spend(time.Now())
		p, ok := py.Text(v)
		return ok && (glob.Match(p, s) || matchesWhole(p, s))
	})
}
