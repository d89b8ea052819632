package saltconf

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// Automation is the options for what a master does by itself.
type Automation struct {
	Reactor           any `opt:"reactor" help:"Tags, each with the SLS files that react to it; or the path of a file with that list."`
	BrineReactorLimit int `opt:"brine_reactor_limit" default:"6000" range:"1 100000000" help:"How often one rule may react to one sender's events in a minute."`

	Schedule       *value.Map    `opt:"schedule" help:"Runners to call by the clock."`
	PresenceEvents bool          `opt:"presence_events" default:"false" help:"Fire salt/presence/present and salt/presence/change."`
	LoopInterval   time.Duration `opt:"loop_interval" default:"60" help:"The seconds between presence events."`

	Peer    *value.Map `opt:"peer" help:"Which minions may run which functions on others."`
	PeerRun *value.Map `opt:"peer_run" help:"Which minions may call which runners."`

	EventReturn          []string `opt:"event_return" help:"Returners that are given the events."`
	EventReturnWhitelist []string `opt:"event_return_whitelist" help:"Globs of the only tags that they are given."`
	EventReturnBlacklist []string `opt:"event_return_blacklist" help:"Globs of tags that they are not given."`
	MasterJobCache       string   `opt:"master_job_cache" default:"local_cache" help:"A returner that is given every job and result. Brine also keeps them itself."`
	ExtJobCache          string   `opt:"ext_job_cache" help:"Another such returner. The masters feed it, not the minions."`
}

// Reaction is one item of the option reactor.
type Reaction struct {
	Tag   string
	Files []string // salt:// URLs, and absolute paths that may hold shell patterns
}

// originsKey is where Opts has the file and line of each schedule, for messages on any master.
const originsKey = "__schedule_origins"

// Returners lists the returners that a master has.
func Returners() []string {
	return []string{"pgjsonb", "postgres", "postgres_local_cache", "rawfile_json", "syslog", "webhook"}
}

// ScheduleOrigin gives the file and line of an entry of the option schedule.
func (m *Master) ScheduleOrigin(name string) string { return m.Opts.Map(originsKey).Text(name) }

// JobReturners lists those that are given jobs.
func (a Automation) JobReturners() []string {
	return slices.DeleteFunc(slices.Compact([]string{a.MasterJobCache, a.ExtJobCache}), func(name string) bool { return name == "" || name == "local_cache" })
}

// ReactorFiles lists the reactor's files that are outside the file server.
func (m *Master) ReactorFiles() (patterns []string) {
	for _, r := range m.Reactions {
		patterns = append(patterns, slices.DeleteFunc(slices.Clone(r.Files), func(name string) bool { return !filepath.IsAbs(name) })...)
	}
	return patterns
}

func (m *Master) checkAutomation() error {
	errs := []error{m.loadReactor(), m.readReactions(), m.checkPeers("peer", m.Peer), m.checkPeers("peer_run", m.PeerRun)}
	for key, names := range map[string][]string{"event_return": m.EventReturn, "master_job_cache": {m.MasterJobCache}, "ext_job_cache": {m.ExtJobCache}} {
		for _, name := range names {
			if name != "" && (m.BrinePlugins == "" || name == "local_cache") && !slices.Contains(Returners(), name) && (name != "local_cache" || key == "event_return") {
				errs = append(errs, m.Errorf(key, "Brine lacks the returner '%s'; it has %s; %s", name, strings.Join(Returners(), ", "), needsPlugins))
			}
		}
	}
	m.noteSchedules()
	return errors.Join(errs...)
}

// loadReactor puts the list in place of the path of a file that holds it.
func (m *Master) loadReactor() error {
	path, isPath := m.Reactor.(string)
	if !isPath {
		return nil
	}
	text, err := readText(path)
	if m.Reactor = nil; err == nil {
		m.Reactor, err = yaml.Load(text)
	}
	if m.Opts.Set("reactor", m.Reactor); err != nil {
		return m.Errorf("reactor", "%s: %v", path, err)
	}
	return nil
}

func (m *Master) readReactions() error {
	items, isList := value.Items(m.Reactor)
	if !isList && value.Truthy(m.Reactor) {
		return m.Errorf("reactor", "%v", expected("a list, with a dash before each tag", m.Reactor))
	}
	for _, item := range items {
		entry, _ := item.(*value.Map)
		if entry.Len() != 1 {
			return m.Errorf("reactor", "%v", expected("items of the form '- tag: [files]'", item))
		}
		tag, given := entry.At(0)
		files, err := toStrings(given)
		if i := slices.IndexFunc(files, func(name string) bool { return !filepath.IsAbs(name) && !strings.HasPrefix(name, "salt://") }); i >= 0 {
			err = expected("an absolute path or a salt:// URL", files[i])
		}
		if err != nil {
			return m.Errorf("reactor", "%v: %v", tag, err)
		}
		m.Reactions = append(m.Reactions, Reaction{value.Str(tag), files})
	}
	return nil
}

func (m *Master) checkPeers(key string, peers *value.Map) error {
	for ids, allowed := range peers.All() {
		if _, err := pyre.Compile(value.Str(ids), 0); err != nil {
			return m.Errorf(key, "it takes regular expressions, such as .*, not globs: %v", err)
		}
		if _, ok := value.Items(allowed); !ok {
			return m.Errorf(key, "%v", expected("a list of functions for "+value.Repr(ids), allowed))
		}
	}
	return nil
}

func (m *Master) noteSchedules() {
	f := m.origins["schedule"]
	if f == nil || m.Schedule.Len() == 0 {
		return
	}
	origins := &value.Map{}
	if doc, err := yaml.Parse(f.text); err == nil {
		for name := range m.Schedule.All() {
			if at, found := doc.At("schedule", name); found {
				origins.Set(value.Str(name), fmt.Sprintf("%s:%d", f.path, at.Line))
			}
		}
	}
	m.Opts.Set(originsKey, origins)
}
