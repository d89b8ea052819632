package returners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/automation/returners/sink"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/plugins"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/access"
)

// configPrefix begins the names of the returners in Salt's config.
const configPrefix = "config:"

func inConfig(name string) bool { return strings.HasPrefix(name, configPrefix) }

// target is a returner of either kind. Those of the config have more types than a resource may.
type target struct {
	name, master string
	spec         client.ReturnerSpec
	syslog       [3]string // its level, facility and tag
}

func (t target) same(other target) bool { return reflect.DeepEqual(t, other) }

func (t target) wantsEvent(tag string) bool {
	matches := func(pattern string) bool { return glob.Match(pattern, tag) }
	return slices.ContainsFunc(t.spec.Events, matches) && !slices.ContainsFunc(t.spec.Except, matches)
}

func (t target) open(plugins *plugins.Plugins) (sink.Sink, error) {
	if !slices.Contains(saltconf.Returners(), t.spec.Type) {
		return sink.Plugin(func(ctx context.Context, function string, args ...any) error {
			_, err := plugins.Ask(ctx, hook.Request{Kind: hook.Returner, Name: t.spec.Type + "." + function, Fields: value.MapOf("args", value.NewList(args...))})
			return err
		}), nil
	}
	switch t.spec.Type {
	case "rawfile_json":
		return sink.File(t.spec.Address), nil
	case "syslog":
		return sink.Syslog(t.spec.Address, cmp.Or(t.syslog[0], "LOG_INFO"), cmp.Or(t.syslog[1], "LOG_USER"), cmp.Or(t.syslog[2], "salt-master"))
	case "webhook":
		return sink.Webhook(t.spec.Address, t.spec.Secret)
	}
	return sink.Postgres(t.spec.Address, t.spec.Secret, t.spec.Type == "pgjsonb")
}

// targets gives those of Salt's config, and then the resources.
func (s *Service) targets(ctx context.Context) (all []target, _ error) {
	settings, err := s.config.Revisions.Settings(ctx, s.config.Revisions.Current())
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(settings.EventReturn, settings.JobReturners())))) {
		all = append(all, fromConfig(settings, name))
	}
	for _, item := range s.kind.List() {
		spec, err := s.kind.Unsealed(item)
		if err != nil {
			return nil, err
		}
		all = append(all, target{name: item.Name, master: settings.ID, spec: spec})
	}
	return all, nil
}

func fromConfig(settings *saltconf.Master, name string) target {
	t := target{name: configPrefix + name, master: settings.ID}
	t.spec = client.ReturnerSpec{Type: name, Except: settings.EventReturnBlacklist, Jobs: slices.Contains(settings.JobReturners(), name)}
	if slices.Contains(settings.EventReturn, name) {
		if t.spec.Events = settings.EventReturnWhitelist; len(t.spec.Events) == 0 {
			t.spec.Events = []string{"*"}
		}
	}
	option := func(key, fallback string) string { return cmp.Or(lookUp(settings.Opts, name, key), fallback) }
	switch name {
	case "rawfile_json":
		t.spec.Address = option("filename", "/var/log/salt/events")
	case "syslog":
		t.spec.Address, t.syslog = option("address", ""), [3]string{option("level", ""), option("facility", ""), option("tag", "")}
	case "webhook":
		t.spec.Address, t.spec.Secret = option("url", ""), option("secret", "")
	default:
		t.spec.Address, t.spec.Secret = postgresAddress(option), option("passwd", option("pass", "salt"))
	}
	return t
}

// lookUp finds a returner's option in the places that Salt's returners use, written with dots or nested.
func lookUp(opts *value.Map, name, key string) string {
	sections := []string{name, "returner." + name}
	if name == "postgres_local_cache" {
		sections = []string{"master_job_cache.postgres"}
	}
	for _, section := range sections {
		nested, _ := value.Traverse(opts, section+"."+key, ".")
		for _, v := range []any{opts.Get(section + "." + key), opts.Map(section).Get(key), nested} {
			if v != nil {
				return value.Str(v)
			}
		}
	}
	return ""
}

func postgresAddress(option func(key, fallback string) string) string {
	settings := [][2]string{{"host", option("host", "localhost")}, {"port", option("port", "5432")}, {"user", option("user", "salt")}, {"dbname", option("db", "salt")}}
	for _, key := range []string{"sslmode", "sslcert", "sslkey", "sslrootcert"} {
		settings = append(settings, [2]string{key, option(key, "")})
	}
	var words []string
	for _, setting := range settings {
		if setting[1] != "" {
			words = append(words, setting[0]+"='"+strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(setting[1])+"'")
		}
	}
	return strings.Join(words, " ")
}

func (s *Service) defineReturners() {
	s.kind = resource.Define(s.config.Resources, resource.Def[client.ReturnerSpec]{
		Name: client.KindReturner, About: "A place outside the cluster that is given events or jobs.",
		Read: access.Admin, Write: access.Admin, // it is given results, which may hold any secret
		Check: check,
		Saved: func(tx *consensus.Tx, change resource.Change[client.ReturnerSpec]) error {
			if change.New == nil {
				positions.Delete(tx, change.Name)
			} else if change.Old == nil {
				positions.Put(tx, change.Name, position{Cursor: events.LastIn(tx), Stream: fmt.Sprintf("%s-%d", change.Name, change.By.Time)})
			}
			return nil
		},
	})
}

func check(_ context.Context, name string, spec client.ReturnerSpec) error {
	switch {
	case inConfig(name):
		return fmt.Errorf("names that begin with %s are those of Salt's config", configPrefix)
	case !spec.Jobs && len(spec.Events) == 0:
		return errors.New("it would be given nothing: set jobs, or list tags under events")
	}
	_, err := target{spec: spec}.open(nil)
	return err
}
