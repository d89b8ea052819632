// Package returner gives a host's results to other places than its masters: a
// file, the system's log, or one of the tree's own returners. Start at [Host].
package returner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/extension"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/syslogs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// writer takes a record as one line of JSON.
type writer func(line string) error

// builtIn make writers from their options. Making one opens nothing.
var builtIn = map[string]func(option func(name string) any) (writer, error){
	"rawfile_json": newFile,
	"syslog":       newSyslog,
}

// Host implements [funcs.Returners].
type Host struct{}

func namesFor(c *funcs.Call, job *value.Map) []string {
	names := slices.Concat(funcs.Words(job.Get("ret")), funcs.Words(c.Opts.Get("return")))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Check implements [funcs.Returners].
func (Host) Check(c *funcs.Call, job *value.Map) error {
	for _, name := range namesFor(c, job) {
		// The node's own may be one that this very job is to sync.
		if _, err := find(c, job, name); err != nil && slices.Contains(funcs.Words(job.Get("ret")), name) {
			return err
		}
	}
	return nil
}

// Deliver implements [funcs.Returners]. As in Salt, a failure is only logged.
func (Host) Deliver(c *funcs.Call, job, record *value.Map) {
	for _, name := range namesFor(c, job) {
		whole := record.Clone()
		for _, key := range []string{"ret_config", "ret_kwargs"} {
			if value.Truthy(job.Get(key)) {
				whole.Set(key, job.Get(key))
			}
		}
		deliver, err := find(c, job, name)
		if err == nil {
			err = deliver(whole)
		}
		if err != nil {
			c.Logger().Error("A returner did not take a result", "returner", name, "jid", record.Get("jid"), "error", err)
		}
	}
}

func find(c *funcs.Call, job *value.Map, name string) (func(record *value.Map) error, error) {
	own := extension.Returners(c)
	if slices.Contains(own, name) {
		return func(record *value.Map) error { return extension.Return(c, name, record) }, nil
	}
	if builtIn[name] == nil {
		all := slices.Concat(slices.Sorted(maps.Keys(builtIn)), own)
		return nil, fmt.Errorf("the returner '%s' is not available; this node has %s", name, strings.Join(all, ", "))
	}
	write, err := builtIn[name](func(option string) any { return lookUp(c, job, name, option) })
	if err != nil {
		return nil, fmt.Errorf("the returner %s: %w", name, err)
	}
	return func(record *value.Map) error {
		line, err := pyjson.Dump(record, pyjson.Options{Default: func(v any) (any, error) { return value.Str(v), nil }})
		if err != nil {
			return err
		}
		return write(line)
	}, nil
}

// lookUp finds an option in the job, under the job's ret_config, or under the returner's name.
func lookUp(c *funcs.Call, job *value.Map, returner, option string) any {
	if v, ok := job.Map("ret_kwargs").Lookup(option); ok {
		return v
	}
	for _, section := range []string{job.Text("ret_config") + "." + returner, returner} {
		for _, source := range []*value.Map{c.Opts, c.Grains, c.Pillar} {
			if v := cmp.Or(source.Map(section).Get(option), source.Get(section+"."+option)); v != nil {
				return v
			}
		}
	}
	return nil
}

func text(v any, fallback string) string {
	if !value.Truthy(v) {
		return fallback
	}
	return value.Str(v)
}

func newFile(option func(string) any) (writer, error) {
	return func(line string) error {
		f, err := os.OpenFile(text(option("filename"), "/var/log/salt/events"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
		if err != nil {
			return err
		}
		_, err = f.WriteString(line + "\n") // one write, so that jobs never mix their lines
		return errors.Join(err, f.Close())
	}, nil
}

func newSyslog(option func(string) any) (writer, error) {
	log, err := syslogs.New("", text(option("level"), "LOG_INFO"), text(option("facility"), "LOG_USER"), text(option("tag"), "salt-minion"))
	return func(line string) error { return log.Write(line) }, err
}
