package saltconf

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
)

// group is some options that Brine does not honour, for one reason. They are
// separated by spaces, and each may be followed by = and its default, and
// that by | and each other value that a blocking option may have.
type group struct{ why, options string }

// class is what setting an option leads to.
type class int

const (
	honoured class = iota
	ignored
	refused
	refusedByAgent // but ignored by salt-call
)

// catalogue has every option of a master or a minion.
type catalogue struct {
	fields   any    // points to the struct whose fields declare the honoured options
	unlisted string // honoured too, by code that reads them from Opts
	groups   [refusedByAgent + 1][]group
}

func masterCatalogue() catalogue {
	c := catalogue{fields: &Master{}, unlisted: "include default_include conf_file config_dir keep_jobs __role" + gitOptionNames()}
	c.groups[refused], c.groups[ignored] = blocking, harmless
	return c
}

func minionCatalogue() catalogue {
	c := catalogue{fields: &Minion{}, unlisted: minionUnlisted}
	c.groups[refused], c.groups[refusedByAgent], c.groups[ignored] = minionBlocking, agentBlocking, minionHarmless
	return c
}

// entry is what a catalogue knows of one option.
type entry struct {
	class       class
	why, values string
}

// all yields each option's name and entry, in the order declared.
func (c catalogue) all() iter.Seq2[string, entry] {
	return func(yield func(string, entry) bool) {
		for o := range options(c.fields) {
			if !yield(o.name(), entry{}) {
				return
			}
		}
		c.groups[honoured] = []group{{options: c.unlisted}}
		for kind, groups := range c.groups {
			for _, g := range groups {
				for word := range strings.FieldsSeq(g.options) {
					if name, values, _ := strings.Cut(word, "="); !yield(name, entry{class(kind), g.why, values}) {
						return
					}
				}
			}
		}
	}
}

// allows reports whether v leaves the option as good as unset.
func (e entry) allows(v any) bool {
	return v == nil || slices.ContainsFunc(strings.Split(e.values, "|"), func(text string) bool {
		allowed := parseDefault(text, "")
		return value.Equal(v, allowed) || !value.Truthy(v) && !value.Truthy(allowed)
	})
}

// classify refuses blocking options, warns of keys that look mistyped, and adds
// the defaults of the options that no field declares.
func (c *Config) classify(options catalogue) error {
	known := maps.Collect(options.all())
	errs := []error{c.refuse(known, refused)}
	for _, key := range c.Opts.Keys() {
		if _, ok := known[value.Str(key)]; !ok {
			errs = append(errs, c.unknown(value.Str(key), slices.Sorted(maps.Keys(known))))
		}
	}
	for name, e := range options.all() {
		if fallback, _, _ := strings.Cut(e.values, "|"); fallback != "" && !c.Opts.Has(name) {
			c.Opts.Set(name, parseDefault(fallback, ""))
		}
	}
	return errors.Join(errs...)
}

// refuse returns an error for each option of a class that is set.
func (c *Config) refuse(known map[string]entry, kind class) error {
	var errs []error
	for key, v := range c.Opts.All() {
		name := value.Str(key)
		if e := known[name]; e.class == kind && !e.allows(v) {
			errs = append(errs, c.Errorf(name, "not supported: %s", e.why))
		}
	}
	return errors.Join(errs...)
}

// refuseSDB refuses the honoured options that Salt would look up in a secret store.
// Taken as text, such an address could become a password.
func (m *Master) refuseSDB() error {
	var errs []error
	for name, e := range masterCatalogue().all() {
		if e.class == honoured && holdsSDB(m.Opts.Get(name)) {
			errs = append(errs, m.Errorf(name, "Brine does not look up sdb:// values; give the value itself, in a file that only the master's user can read"))
		}
	}
	return errors.Join(errs...)
}

func holdsSDB(v any) bool {
	items, _ := value.Items(v)
	switch v := v.(type) {
	case string:
		return strings.HasPrefix(v, "sdb://")
	case *value.Map:
		for _, item := range v.All() {
			items = append(items, item)
		}
	}
	return slices.ContainsFunc(items, holdsSDB)
}

// unknown keeps a key as the user's own data, as Salt does, unless it claims to be Brine's.
func (c *Config) unknown(name string, known []string) error {
	hint := suggest.Hint(name, known)
	if strings.HasPrefix(name, "brine_") {
		return c.Errorf(name, "Brine has no such option%s", hint)
	}
	if hint != "" {
		c.warnf(name, "not an option of Salt or Brine, so only templates will see it%s", hint)
	}
	return nil
}
