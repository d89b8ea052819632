package reactor

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/reaction"
)

// renderLimit keeps one slow template from holding up every other reaction for long.
const renderLimit = 10 * time.Second

// saltUser is whom Salt names as the user of its reactor's calls.
const saltUser = "Reactor"

// verdict is what one file or one rule makes of an event.
type verdict struct {
	name    string
	who     caller.Caller
	actions []reaction.Action
	skipped string // why there are none
	fault   error

	queue time.Duration
	limit int
	once  bool
}

// decide gives the verdict of each file that is for an event, and then of each rule that passes.
func (b *book) decide(ctx context.Context, e reaction.Event, passes func(rule) bool) (verdicts []verdict) {
	for _, name := range b.namesFor(e.Tag) {
		verdicts = append(verdicts, b.byFiles(ctx, name, e)...)
	}
	for _, r := range b.rules {
		if passes(r) && glob.Match(r.Spec.Tag, e.Tag) {
			verdicts = append(verdicts, b.byRule(ctx, r, e))
		}
	}
	return verdicts
}

func limited(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, renderLimit, fmt.Errorf("a reaction may take %v to render", renderLimit))
}

// byFiles gives a verdict for each file that a name in the config stands for.
func (b *book) byFiles(ctx context.Context, name string, e reaction.Event) (verdicts []verdict) {
	v := verdict{name: name, who: caller.Automation("reactor", path.Base(name)), limit: b.settings.BrineReactorLimit}
	v.who.User = saltUser
	if data, _ := e.Data.(*value.Map); data.Text("user") == saltUser && jobs.JIDOf(e.Tag) != "" && !strings.HasPrefix(e.Tag, "salt/job/") {
		v.skipped = "the reactor made this call itself"
		return []verdict{v}
	}
	files, err := b.open(ctx, name)
	if v.fault = err; err != nil {
		return []verdict{v}
	}
	for _, file := range files {
		ctx, cancel := limited(ctx)
		own := v
		if own.actions, own.fault = reaction.Compile(ctx, b.renderer(ctx), file, e); own.fault == nil && len(own.actions) == 0 {
			own.skipped = "the file gave nothing for this event"
		}
		cancel()
		verdicts = append(verdicts, own)
	}
	return verdicts
}

func (b *book) byRule(ctx context.Context, r rule, e reaction.Event) verdict {
	v := verdict{
		name: r.Name, who: caller.Automation(client.KindEventRule, r.Name),
		queue: resource.Length(r.Spec.Queue), limit: cmp.Or(r.Spec.Limit, b.settings.BrineReactorLimit), once: r.Spec.Once,
	}
	ctx, cancel := limited(ctx)
	defer cancel()
	if v.skipped, v.fault = b.passesOver(ctx, r, e); v.skipped != "" || v.fault != nil {
		return v
	}
	action := r.task.Action()
	if r.onSender() {
		action.Target, action.TargetType = literal(e.Subject()), "glob"
	}
	if action.Args, action.Kwargs, v.fault = reaction.Words(ctx, b.renderer(ctx), r.Spec.Args, e); v.fault == nil {
		v.actions = []reaction.Action{action}
	}
	return v
}

// literal is the glob that matches nothing but id.
func literal(id string) string {
	return strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(id)
}

// passesOver says why a rule is not for an event with its tag, if it is not.
func (b *book) passesOver(ctx context.Context, r rule, e reaction.Event) (string, error) {
	node, among := e.Subject(), r.task.Selector()
	switch {
	case !(reaction.Rule{Tag: r.Spec.Tag, Where: r.Spec.Where}).Matches(e):
		return "its data does not match where", nil
	case r.Spec.RunOn == runOnAll:
		return "", nil
	case node == "" && (r.onSender() || among.Target != ""):
		return "it is about no node", nil
	case among.Target == "":
		return "", nil
	}
	if picked, _, err := b.config.Groups.Select(ctx, among, []string{node}); err != nil || len(picked) > 0 {
		return "", err
	}
	return fmt.Sprintf("%s is not among '%s'", node, among.Target), nil
}

// stepsFor takes an event's verdicts through the limits and the gate.
func (w *worker) stepsFor(ctx context.Context, b *book, stored client.Event) (steps []step, _ error) {
	data, _ := value.Packed(stored.PackedData).Unpack() // what cannot be read is None to a template
	e := reaction.Event{Tag: stored.Tag, Node: stored.Node, Data: data}
	chain := w.chains.behind(e)
	for _, v := range b.decide(ctx, e, rule.onMasters) {
		d := deeds.Deed{
			Source: deeds.Source{Kind: client.KindEventRule, Name: v.name},
			Entry:  deeds.Entry{Time: w.config.Doer.Jobs.Now(), Cursor: stored.Cursor, Tag: e.Tag, Node: e.Subject()},
		}
		if v.once && w.hasReacted(d) {
			v.skipped = onlyOnce
		} else if v.fault == nil && v.skipped == "" {
			v.fault = w.rates.take(v.name, e.Node, v.limit, stored.Time)
		}
		more, err := w.stepsOf(caller.With(ctx, v.who), d, v, chain)
		if err != nil {
			return nil, err
		}
		steps = append(steps, more...)
	}
	return steps, nil
}

func (w *worker) stepsOf(ctx context.Context, d deeds.Deed, v verdict, chain []string) (steps []step, err error) {
	if v.skipped != "" {
		return []step{{Deed: d.Skipped(v.skipped)}}, nil
	}
	if v.fault != nil {
		d, err = deeds.Judge(ctx, d, v.fault)
		return []step{{Deed: d}}, err
	}
	for _, action := range v.actions {
		s := step{Once: v.once}
		if s.Chain, err = lengthen(chain, v.name+" "+action.ID); err != nil {
			s.Deed = d.Refused(err.Error())
		} else if s.Deed, err = w.config.Doer.Prepare(ctx, d, action, v.queue); err != nil {
			return nil, err
		}
		steps = append(steps, s)
	}
	return steps, nil
}
