package runners

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/funcs"
)

type pingArgs struct {
	Target     any     `arg:"tgt" default:"*" help:"The nodes to ping."`
	TargetType string  `arg:"tgt_type" default:"glob" help:"How the target is read."`
	Timeout    float64 `arg:"timeout" help:"Seconds to wait for a node that is connected but silent."`
	Grace      float64 `arg:"gather_job_timeout" help:"Seconds to wait for it after that."`
}

type statusArgs struct {
	Output bool `arg:"output" default:"true" help:"Has no effect, as in Salt."`
	pingArgs
}

type downArgs struct {
	RemoveKeys bool `arg:"removekeys" help:"Delete their keys, unless their whole site is cut off."`
	pingArgs
}

type presenceArgs struct {
	Subset any `arg:"subset" help:"Consider only these ids."`
}

func (r *Runners) manageFuncs() []*funcs.Func {
	present := funcs.Define("manage.present", "List the nodes that are connected, without sending them anything.", r.presence(true))
	absent := funcs.Define("manage.not_present", "List the accepted nodes that are not connected.", r.presence(false))
	all := []*funcs.Func{
		funcs.Define("manage.status", "Ping nodes, and list those that are up and those that are down.", func(c *funcs.Call, a statusArgs) (any, error) {
			up, down, err := r.ping(c, a.pingArgs)
			return value.MapOf("up", up, "down", down), err
		}),
		funcs.Define("manage.up", "List the nodes that answer a ping.", func(c *funcs.Call, a pingArgs) (any, error) {
			up, _, err := r.ping(c, a)
			return up, err
		}),
		funcs.Define("manage.down", "List the nodes that do not answer a ping.", r.down),
		funcs.Define("manage.versions", "Group the nodes by how their release of Salt compares with the one that Brine follows.", r.versions),
		present, present.Alias("manage.list_state"),
		absent, absent.Alias("manage.list_not_state"),
	}
	for _, name := range []string{"joined", "allowed", "alived", "reaped"} {
		all = append(all, present.Alias("manage."+name), absent.Alias("manage.not_"+name))
	}
	return all
}

// ping waits only for the nodes that are in reach.
func (r *Runners) ping(c *funcs.Call, a pingArgs) (up, down []string, err error) {
	job, err := r.master.SubmitJob(c.Ctx, client.JobRequest{Selector: selector(a.Target, a.TargetType), Call: client.Call{Function: "test.ping"}})
	if client.HasCode(err, client.CodeNoMatch) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(c.Ctx, seconds(c, a.Timeout, "timeout")+seconds(c, a.Grace, "gather_job_timeout"))
	defer cancel()
	answered, awaited := map[string]bool{}, map[string]bool{}
	size := job.Size()
	for t, err := range r.master.WatchJob(ctx, job.JID, 0) {
		if err != nil {
			if ctx.Err() == nil || c.Ctx.Err() != nil || len(answered) < size {
				return nil, nil, err
			}
			break // the time is up
		}
		answered[t.ID], awaited[t.ID] = t.State.Returned(), true
		if !t.State.Open() || t.Away {
			delete(awaited, t.ID)
		}
		if len(answered) == size && len(awaited) == 0 {
			break
		}
	}
	for _, id := range slices.Sorted(maps.Keys(answered)) {
		if answered[id] {
			up = append(up, id)
		} else {
			down = append(down, id)
		}
	}
	return up, down, nil
}

func (r *Runners) down(c *funcs.Call, a downArgs) (any, error) {
	_, down, err := r.ping(c, a.pingArgs)
	if err == nil && a.RemoveKeys && len(down) > 0 {
		err = r.removeKeys(c.Ctx, down)
	}
	return down, err
}

// removeKeys takes sorted ids. It refuses if one is at a site that is cut off, since that node may be well.
func (r *Runners) removeKeys(ctx context.Context, ids []string) error {
	status, err := r.master.Status(ctx)
	if err != nil {
		return err
	}
	keys, err := r.master.Keys(ctx)
	if err != nil {
		return err
	}
	change := client.KeysRequest{Action: "delete"}
	for _, key := range keys.Nodes {
		if _, listed := slices.BinarySearch(ids, key.ID); !listed {
			continue
		}
		if slices.ContainsFunc(status.Sites, func(s client.Site) bool { return s.Name == key.Site && !s.Up }) {
			return apierr.Invalid("no key was deleted: %s is at the site %s, which is cut off; leave that site out of tgt, or use `salt-key -d`", key.ID, key.Site)
		}
		change.Keys = append(change.Keys, key)
	}
	_, err = r.master.ChangeKeys(ctx, change)
	return err
}

func (r *Runners) presence(up bool) func(*funcs.Call, presenceArgs) (any, error) {
	return func(c *funcs.Call, a presenceArgs) (any, error) {
		nodes, err := r.master.Nodes(c.Ctx)
		subset := funcs.Words(a.Subset)
		var ids []string
		for _, node := range nodes {
			if node.Up == up && (len(subset) == 0 || slices.Contains(subset, node.ID)) {
				ids = append(ids, node.ID)
			}
		}
		return ids, err
	}
}

func (r *Runners) versions(c *funcs.Call, _ funcs.None) (any, error) {
	answers, err := r.askAll(c, "test.version")
	groups := value.NewMap(0)
	for id, answer := range answers.All() {
		version, _ := answer.(string)
		label := "Up to date"
		switch order := slices.Compare(numbers(version), numbers(funcs.SaltVersion)); {
		case version == "" || !unicode.IsDigit(rune(version[0])):
			label, answer = "Minion offline", false
		case order < 0:
			label = "Minion requires update"
		case order > 0:
			label = "Minion newer than master"
		}
		if !groups.Has(label) {
			groups.Set(label, value.NewMap(0))
		}
		groups.Map(label).Set(id, answer)
	}
	groups.Set("Master", funcs.SaltVersion)
	return groups, err
}

// numbers gives the runs of digits in a version.
func numbers(version string) (parts []int) {
	for _, digits := range strings.FieldsFunc(version, func(r rune) bool { return !unicode.IsDigit(r) }) {
		n, _ := strconv.Atoi(digits) // too many digits give the largest number
		parts = append(parts, n)
	}
	return parts
}
