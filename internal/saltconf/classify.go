package saltconf

import (
	"errors"
	"maps"
	"os/user"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
)

// group is some options that Brine does not honour, for one reason. They are
// separated by spaces, and each may be followed by = and its default.
type group struct{ why, options string }

// entry is one option of a group.
type entry struct {
	why, fallback string
	blocking      bool
}

// unlisted are honoured while the files are read, so that no field declares them.
const unlisted = "include default_include conf_file config_dir keep_jobs __role"

// knownOptions returns every master option. Honoured ones have a zero entry.
func knownOptions() map[string]entry {
	known := map[string]entry{}
	for name := range strings.FieldsSeq(unlisted) {
		known[name] = entry{}
	}
	for o := range options(&Master{}) {
		known[o.name()] = entry{}
	}
	for i, g := range slices.Concat(blocking, harmless) {
		for word := range strings.FieldsSeq(g.options) {
			name, fallback, _ := strings.Cut(word, "=")
			known[name] = entry{g.why, fallback, i < len(blocking)}
		}
	}
	return known
}

// allows reports whether v leaves the option as good as unset.
func (e entry) allows(v any) bool {
	if fallback := parseDefault(e.fallback, "master"); value.Truthy(fallback) {
		return v == nil || value.Equal(v, fallback)
	}
	return !value.Truthy(v)
}

// classify refuses blocking options, warns of keys that look mistyped, and adds
// the defaults of harmless options.
func (m *Master) classify() error {
	known := knownOptions()
	var errs []error
	for key, v := range m.Opts.All() {
		name := value.Str(key)
		switch e, ok := known[name]; {
		case !ok:
			errs = append(errs, m.unknown(name, slices.Sorted(maps.Keys(known))))
		case e.blocking && !e.allows(v):
			errs = append(errs, m.Errorf(name, "not supported: %s", e.why))
		}
	}
	m.checkUser()
	for _, g := range slices.Concat(blocking, harmless) {
		m.setDefaults(g.options)
	}
	return errors.Join(errs...)
}

// unknown keeps a key as the user's own data, as Salt does, unless it claims to be Brine's.
func (m *Master) unknown(name string, known []string) error {
	hint := suggest.Hint(name, known)
	if strings.HasPrefix(name, "brine_") {
		return m.Errorf(name, "Brine has no such option%s", hint)
	}
	if hint != "" {
		m.warnf(name, "not an option of Salt or Brine, so only templates will see it%s", hint)
	}
	return nil
}

func (m *Master) checkUser() {
	name := m.Opts.Text("user")
	if name == "" || name == "root" {
		return
	}
	if current, err := user.Current(); err == nil && current.Username != name {
		m.warnf("user", "Brine stays %s, who started it; to run as %s, set User= in its systemd unit", current.Username, name)
	}
}

// setDefaults adds those of a group's options that have a default and are not set.
func (c *Config) setDefaults(options string) {
	for word := range strings.FieldsSeq(options) {
		if name, fallback, ok := strings.Cut(word, "="); ok && !c.Opts.Has(name) {
			c.Opts.Set(name, parseDefault(fallback, ""))
		}
	}
}
