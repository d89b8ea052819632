package operate

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/master/client"
)

// Rule makes `brine rule` and its commands.
func Rule() *cobra.Command {
	return group("rule", "List and try what reacts to events, and see what it did",
		ruleList(), historyCommand("rule", "/srv/reactor/start.sls", (*client.Client).RuleHistory), tryRules())
}

func ruleList() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "list",
		Short:   "List what reacts to events: Salt's reactor files, and event-rules",
		Example: "  brine rule list",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		list, err := s.master.Rules(ctx)
		if err != nil {
			return err
		}
		return s.show(list, func(p *page) {
			p.automations(list.Rules, "TAG")
			if list.Behind+list.Lost > 0 {
				p.row(fmt.Sprintf("Events that wait: %d. Events that passed retention unread: %d.", list.Behind, list.Lost))
			}
		})
	})
}

// Schedule makes `brine schedule` and its commands.
func Schedule() *cobra.Command {
	return group("schedule", "List what runs by the clock, and see what it did",
		scheduleList(), historyCommand("schedule", "nightly", (*client.Client).ScheduleHistory))
}

func scheduleList() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "list",
		Short:   "List what the masters run by the clock",
		Example: "  brine schedule list",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		list, err := s.master.Schedules(ctx)
		if err != nil {
			return err
		}
		return s.show(list, func(p *page) { p.automations(list, "WHEN") })
	})
}

func (p *page) automations(list []client.Automation, trigger string) {
	p.row("NAME", trigger, "STATE", "STARTED", "SKIPPED", "REFUSED")
	var problems []string
	for _, a := range list {
		state := "on"
		switch {
		case a.Problem != "":
			state, problems = "broken", append(problems, strings.Split(a.Problem, "\n")...)
		case !a.Enabled:
			state = "off"
		case a.Site != "":
			state = "on, at " + a.Site
		case !a.Next.IsZero():
			state = "next " + a.Next.Local().Format(time.DateTime)
		}
		p.row(a.Name, a.Trigger, state, a.Counts[client.OutcomeStarted], a.Counts[client.OutcomeSkipped], a.Counts[client.OutcomeRefused])
	}
	for _, line := range problems {
		p.row(line)
	}
}

func historyCommand(parent, example string, read func(*client.Client, context.Context, string) ([]client.Deed, error)) *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "history NAME",
		Short:   "Show what one has lately done, or why not, newest first",
		Example: "  brine " + parent + " history " + example,
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		history, err := read(s.master.Client, ctx, args[0])
		if err != nil {
			return err
		}
		return s.show(history, func(p *page) {
			p.row("TIME", "CAUSE", "OUTCOME", "DETAIL")
			for _, d := range history {
				cause := cmp.Or(d.Tag, "-")
				if !d.Slot.IsZero() {
					cause = d.Slot.Local().Format(time.DateTime)
				}
				reason, _, _ := strings.Cut(d.Reason, "\n")
				p.row(d.Time.Local().Format(time.DateTime), cause, d.Outcome, cmp.Or(reason, d.Function+", job "+d.JID))
			}
		})
	})
}

func tryRules() *cobra.Command {
	var event client.SampleEvent
	c := onMaster(&cobra.Command{
		Use:     "try TAG [DATA]",
		Short:   "Show what an event would lead to, and start nothing",
		Long:    "Try every rule, also those that are off, on a sample event. DATA is YAML or JSON: what a template\nsees as data. What a node passes to event.send is under its key data. Exits with 1 if anything is refused.",
		Example: "  brine rule try shop/restock '{data: {item: yeast, left: 2}}' --node web1",
		Args:    cobra.RangeArgs(1, 2),
	}, func(ctx context.Context, s *session, args []string) (err error) {
		if event.Tag = args[0]; len(args) == 2 {
			if event.Data, err = yamlAsJSON(args[1]); err != nil {
				return optparse.Usagef("the event's data cannot be read: %v", err)
			}
		}
		trials, err := s.master.TryRules(ctx, event)
		if err != nil {
			return err
		}
		err = s.show(trials, func(p *page) { p.trials(trials) })
		for _, t := range trials {
			if t.Outcome == client.OutcomeRefused && err == nil {
				err = &optparse.Exit{Code: 1}
			}
		}
		return err
	})
	c.Flags().StringVar(&event.Node, "node", "", "The `NODE` that sends it.")
	return c
}

func yamlAsJSON(text string) ([]byte, error) {
	data, err := yaml.Load(text)
	if err != nil {
		return nil, err
	}
	packed, err := value.Pack(data)
	return pyjson.Strict(packed), err
}

func (p *page) trials(trials []client.Trial) {
	if len(trials) == 0 {
		p.row("No rule is for this tag.")
	}
	for _, t := range trials {
		if t.Outcome != client.OutcomeStarted {
			for line := range strings.Lines(fmt.Sprintf("%s: %s: %s", t.Rule, t.Outcome, t.Reason)) {
				p.row(strings.TrimSuffix(line, "\n"))
			}
		} else if p.row(fmt.Sprintf("%s: would start %s %s", t.Rule, t.Function, t.Args)); len(t.Nodes) > 0 {
			p.row("  on " + strings.Join(t.Nodes, ", "))
		}
	}
}

// Returner makes `brine returner` and its command.
func Returner() *cobra.Command {
	return group("returner", "See how far events and jobs have been passed on", returnerList())
}

func returnerList() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "list",
		Short:   "List the places that are given events or jobs, and how far each has come",
		Example: "  brine returner list",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		list, err := s.master.Returners(ctx)
		if err != nil {
			return err
		}
		return s.show(list, func(p *page) {
			p.row("NAME", "BEHIND", "LOST", "PROBLEM")
			for _, r := range list {
				p.row(r.Name, r.Behind, r.Lost, cmp.Or(r.Problem, "-"))
			}
		})
	})
}
