package reactor

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/reaction"
	"github.com/brinemesh/brine/policy/render"
)

// slowAfter is how old the next event must be for a warning that the reactor is behind.
const slowAfter = 30 * time.Second

// checked is what is wrong with the config's files in one revision.
type checked struct {
	revision string
	problems map[string]string
}

// problems checks each file of the config as far as can be done without an event, and logs what is new.
func (r *Reactor) problems(ctx context.Context, b *book) (map[string]string, error) {
	if len(b.settings.Reactions) == 0 {
		return nil, nil
	}
	ctx, err := b.freshen(ctx)
	r.mu.Lock()
	before := r.checked
	r.mu.Unlock()
	if err != nil || before.revision == b.revision {
		return before.problems, err
	}
	now := checked{b.revision, map[string]string{}}
	for _, entry := range b.settings.Reactions {
		for _, name := range entry.Files {
			if err := b.check(ctx, name); err != nil && now.problems[name] == "" {
				if now.problems[name] = err.Error(); before.problems[name] != err.Error() {
					r.config.Log.Warn("a reaction cannot run", "tag", entry.Tag, "error", err)
				}
			}
		}
	}
	if ctx.Err() == nil {
		r.mu.Lock()
		r.checked = now
		r.mu.Unlock()
	}
	return now.problems, ctx.Err()
}

// Check says which of another config's files could not run, as they are on this machine's disk.
func (r *Reactor) Check(ctx context.Context, settings *saltconf.Master) (problems []error) {
	b := &book{config: r.config, settings: settings}
	ctx, err := b.freshen(ctx)
	if err != nil {
		return []error{err}
	}
	b.disk = os.DirFS("/")
	for _, entry := range settings.Reactions {
		for _, name := range entry.Files {
			if err := b.check(ctx, name); err != nil {
				first, _, _ := strings.Cut(err.Error(), "\n")
				problems = append(problems, fmt.Errorf("the reaction to %s cannot run: %s", entry.Tag, first))
			}
		}
	}
	return problems
}

func (b *book) check(ctx context.Context, name string) error {
	files, err := b.open(ctx, name)
	for _, file := range files {
		if err == nil {
			err = b.checkFile(ctx, file)
		}
	}
	return err
}

func (b *book) checkFile(ctx context.Context, file render.Input) error {
	if text := string(file.Source); reaction.IsTemplate(text) && !strings.HasPrefix(text, "#!") {
		return b.renderer(ctx).Check(ctx, file)
	} else if reaction.IsTemplate(text) {
		return nil // only an event can tell what its renderers make of it
	}
	actions, err := reaction.Compile(ctx, b.renderer(ctx), file, reaction.Event{})
	for _, a := range actions {
		if a.Client != reaction.Local {
			if err := b.config.Doer.Calls.Check(ctx, a.Client, a.Function); err != nil {
				return fmt.Errorf("%s: %s: %w", file.Path, a.ID, err)
			}
		}
	}
	return err
}

// Warnings says which files are broken, and whether the reactor keeps up.
func (r *Reactor) Warnings(ctx context.Context) (warnings []string) {
	b, err := r.openBook(ctx)
	if err != nil {
		return nil // the status has that already
	}
	problems, _ := r.problems(ctx, b)
	for _, name := range slices.Sorted(maps.Keys(problems)) {
		first, _, _ := strings.Cut(problems[name], "\n")
		warnings = append(warnings, "a reaction cannot run: "+first)
	}
	at, _ := r.position()
	if next := r.config.Events.TimeAfter(at.Cursor); !next.IsZero() && time.Since(next) > slowAfter && r.config.Events.Last()-at.Cursor > behindAfter {
		warnings = append(warnings, fmt.Sprintf("the reactor is %d events behind: see `brine rule list`", r.config.Events.Last()-at.Cursor))
	}
	return warnings
}

// behindAfter keeps a site's old events, which arrive after an outage, from looking like a backlog.
const behindAfter = 1000

// List describes the config's files, and then the event-rules.
func (r *Reactor) List(ctx context.Context) (client.Rules, error) {
	at, _ := r.position()
	list := client.Rules{Rules: []client.Automation{}, Behind: max(r.config.Events.Last(), at.Cursor) - at.Cursor, Lost: at.Lost}
	b, err := r.openBook(ctx)
	if err != nil {
		return list, err
	}
	problems, err := r.problems(ctx, b)
	for _, entry := range b.settings.Reactions {
		for _, name := range entry.Files {
			list.Rules = append(list.Rules, client.Automation{Name: name, Trigger: entry.Tag, Enabled: true, Problem: problems[name]})
		}
	}
	for _, rule := range b.rules {
		list.Rules = append(list.Rules, client.Automation{Name: rule.Name, Trigger: rule.Spec.Tag, Function: rule.Spec.Function, Enabled: rule.Enabled, Site: rule.Spec.Site})
	}
	for i, rule := range list.Rules {
		list.Rules[i].Counts = r.config.Doer.Counts(deeds.Source{Kind: client.KindEventRule, Name: rule.Name})
	}
	return list, err
}

// Try says what a sample event would lead to, and starts nothing. It includes the rules that are off.
func (r *Reactor) Try(ctx context.Context, sample client.SampleEvent) ([]client.Trial, error) {
	e, err := eventOf(sample)
	if err != nil {
		return nil, err
	}
	b, err := r.openBook(ctx)
	if err != nil {
		return nil, err
	}
	if ctx, err = b.freshen(ctx); err != nil {
		return nil, err
	}
	trials := []client.Trial{}
	for _, v := range b.decide(ctx, e, func(rule) bool { return true }) {
		switch {
		case v.fault != nil:
			trials = append(trials, client.Trial{Rule: v.name, Outcome: client.OutcomeRefused, Reason: v.fault.Error()})
		case v.skipped != "":
			trials = append(trials, client.Trial{Rule: v.name, Outcome: client.OutcomeSkipped, Reason: v.skipped})
		default:
			for _, action := range v.actions {
				trials = append(trials, r.tryAction(ctx, v.name, action))
			}
		}
	}
	return trials, nil
}

func eventOf(sample client.SampleEvent) (e reaction.Event, err error) {
	e = reaction.Event{Tag: sample.Tag, Node: sample.Node, Data: &value.Map{}}
	if len(sample.Data) > 0 {
		e.Data, err = pyjson.Load(string(sample.Data))
	}
	if err != nil || e.Tag == "" {
		return e, apierr.Invalid("a sample event needs a tag, and its data in JSON")
	}
	if data, ok := e.Data.(*value.Map); ok && e.Node != "" {
		data.Set("id", e.Node) // as a relay does
	}
	return e, nil
}

func (r *Reactor) tryAction(ctx context.Context, name string, a reaction.Action) client.Trial {
	request, err := deeds.RequestOf(a)
	t := client.Trial{Rule: name, Outcome: client.OutcomeStarted, Function: a.Client + "." + a.Function, Args: pyjson.Strict(request.PackedArgs), Target: a.Target}
	if err == nil && a.Client != reaction.Local {
		err = r.config.Doer.Calls.Check(ctx, a.Client, a.Function)
	} else if err == nil {
		var picked client.Preview
		picked, err = r.config.Doer.Gate.Preview(ctx, request.Selector)
		t.Nodes, t.Reason = picked.Matched, picked.Reason
	}
	if err != nil {
		t.Reason = err.Error()
	}
	if t.Reason != "" {
		t.Outcome = client.OutcomeRefused
	}
	return t
}
