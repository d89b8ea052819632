package reactor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/reaction"
	"github.com/brinemesh/brine/policy/render"
)

const (
	runOnAll = "all"
	onlyOnce = "it has reacted to this node before"
)

// marks has the nodes that a rule with once has reacted to, by node and rule.
const marks consensus.Table[struct{}] = "reactor.once"

// MarkReacted notes that a rule with once has reacted to a node.
func MarkReacted(tx *consensus.Tx, rule, node string) { marks.Put(tx, node+"\x00"+rule, struct{}{}) }

// HasReacted reports whether a rule with once has reacted to a node.
func HasReacted(tx *consensus.Tx, rule, node string) bool {
	_, marked := marks.Get(tx, node+"\x00"+rule)
	return marked
}

func reacted(tx *consensus.Tx, d deeds.Deed) bool { return HasReacted(tx, d.Source.Name, d.Entry.Node) }

func (r *Reactor) hasReacted(d deeds.Deed) (marked bool) {
	r.group.View(func(tx *consensus.Tx) { marked = reacted(tx, d) })
	return marked
}

type rule struct {
	resource.Item[client.EventRuleSpec]
	task deeds.Task
}

// TaskOf gives what a rule runs.
func TaskOf(s client.EventRuleSpec) deeds.Task {
	return deeds.Task{
		Client: s.Client, Function: s.Function, Args: s.Args,
		Group: s.Group, Target: s.Target, TargetType: s.TargetType, Queue: s.Queue, Site: s.Site,
	}
}

func (r rule) onMasters() bool { return r.Enabled && r.Spec.Site == "" }

func (r rule) onSender() bool { return r.task.Local() && r.Spec.RunOn != runOnAll }

func (r *Reactor) defineRules() {
	r.Rules = resource.Define(r.config.Resources, resource.Def[client.EventRuleSpec]{
		Name: client.KindEventRule, About: "Something to run once for each event that matches.", Switch: true,
		Check: r.checkRule,
		Uses: func(ctx context.Context, s client.EventRuleSpec) ([]client.Ref, error) {
			return r.config.Doer.Uses(ctx, TaskOf(s))
		},
		Saved: forgetDeleted,
	})
	r.config.Fleet.OnRemove(func(tx *consensus.Tx, id string) {
		for key := range marks.Scan(tx, id+"\x00", "") {
			marks.Delete(tx, key)
		}
	})
}

func forgetDeleted(tx *consensus.Tx, change resource.Change[client.EventRuleSpec]) error {
	if change.New != nil {
		return nil
	}
	deeds.Forget(tx, deeds.Source{Kind: client.KindEventRule, Name: change.Name})
	for key := range marks.Scan(tx, "", "") {
		if strings.HasSuffix(key, "\x00"+change.Name) {
			marks.Delete(tx, key)
		}
	}
	return nil
}

func (r *Reactor) checkRule(ctx context.Context, _ string, s client.EventRuleSpec) error {
	task := TaskOf(s)
	switch {
	case s.Limit < 0:
		return errors.New("limit cannot be negative")
	case s.RunOn != "" && !task.Local():
		return errors.New("run_on is only for functions that run on nodes")
	case s.RunOn == runOnAll && task.Selector().Target == "":
		return errors.New("run_on: all needs a group or a target; for every node, write target: '*'")
	case s.Site != "" && slices.ContainsFunc(s.Args, reaction.IsTemplate):
		return errors.New("a site's rule runs with fixed arguments: take out the Jinja, or the site")
	}
	for i, word := range s.Args {
		if err := new(render.Renderer).Check(ctx, reaction.WordInput(i, word)); err != nil && reaction.IsTemplate(word) {
			return err
		}
	}
	return r.config.Doer.Check(ctx, task)
}

// currentRules gives every rule. The caller must not change them.
func (r *Reactor) currentRules() []rule {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outdated != nil {
		select {
		case <-r.outdated:
		default:
			return r.rules
		}
	}
	r.outdated, r.rules = r.Rules.Changed(), nil
	for _, item := range r.Rules.List() {
		r.rules = append(r.rules, rule{item, TaskOf(item.Spec)})
	}
	return r.rules
}
