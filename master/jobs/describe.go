package jobs

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
)

// jobTags begins the tags of the events that a job's record stands in for.
const jobTags = "salt/job/"

// describe gives the data of Salt's events for a new job and for a return.
func (s *Store) describe(ctx context.Context, e events.Event) (*value.Map, error) {
	jid := JIDOf(e.Tag)
	job, err := s.Summary(ctx, jid)
	if client.HasCode(err, client.CodeNotFound) {
		return value.MapOf("jid", jid), nil
	} else if err != nil {
		return nil, err
	}
	if job.OnMasters {
		return s.describeCall(ctx, job, strings.HasSuffix(e.Tag, "/ret"))
	}
	var args, fun any = value.NewList(), job.Function
	if len(job.PackedArgs) > 0 {
		args = value.Packed(job.PackedArgs)
	}
	if strings.Contains(job.Function, ",") {
		fun = strings.Split(job.Function, ",")
	}
	if e.Node == "" {
		return s.describeNew(job, fun, args), nil
	}
	r := row{id: e.Node}
	s.config.Group.View(func(tx *consensus.Tx) { r.target, _ = targets.Get(tx, jid+e.Node) })
	t, err := s.present(ctx, r)
	data := value.MapOf("cmd", "_return", "id", e.Node, "success", t.Success, "return", value.Packed(t.PackedReturn),
		"retcode", t.Retcode, "jid", jid, "fun", fun, "fun_args", args)
	if job.User != "" {
		data.Set("user", job.User)
	}
	if t.Out != "" {
		data.Set("out", t.Out)
	}
	var options struct{ Schedule string }
	if json.Unmarshal(job.Options, &options) == nil && options.Schedule != "" {
		data.Set("schedule", options.Schedule)
	}
	return data, err
}

func (s *Store) describeNew(job client.Job, fun, args any) *value.Map {
	minions, missing := []string{}, []string{}
	for page := s.page(job.JID, ""); len(page) > 0; page = s.page(job.JID, page[len(page)-1].id) {
		for _, r := range page {
			if r.Site == "" {
				missing = append(missing, r.id)
			} else {
				minions = append(minions, r.id)
			}
		}
	}
	var tgt any = job.Target
	if job.TargetType == "list" {
		tgt = strings.Split(job.Target, ",")
	}
	return value.MapOf("jid", job.JID, "tgt_type", job.TargetType, "tgt", tgt, "user", job.User, "fun", fun, "arg", args, "minions", minions, "missing", missing)
}
