package lineconf

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/conftree"
	"github.com/brinemesh/brine/netdevice/driver"
)

var (
	// syntax matches the answer to a line that was not understood.
	syntax = lazy.Regexp(`(?i)unknown command|invalid (?:input|command)|ambiguous|incomplete`)
	// missing matches the answer to the removal of what is not there.
	missing = lazy.Regexp(`(?i)non-existent|not (?:found|exist|configured)|n't (?:find|exist)|no (?:such|matching)|(?:specify|create) .*first`)
	// permanent matches the sections that can be emptied, and often not removed.
	permanent = lazy.Regexp(`^(?:interface|line|vrf|address-family|control-plane)\b`)
)

// Type sends the lines below a node. It stops at a refusal, unless harmless lets
// it pass, and then skips the refused line's section.
func Type(ctx context.Context, e *cli.Editor, section *conftree.Node, harmless func(*driver.RefusedError) bool) error {
	home := e.Mode()
	for _, n := range section.Children {
		from := e.Mode()
		err := e.Line(ctx, n.Line)
		if refusal, ok := errors.AsType[*driver.RefusedError](err); ok && harmless != nil && harmless(refusal) {
			continue
		}
		if err == nil && len(n.Children) > 0 {
			if err = Type(ctx, e, n, harmless); err == nil {
				err = e.Leave(ctx, from, home)
			}
		}
		for i := 0; i < n.Exits && err == nil && e.Mode() != home; i++ {
			err = e.Line(ctx, "exit")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removesNothing lets a `no` line pass whose setting is gone already, so that a change can be repeated.
func removesNothing(refusal *driver.RefusedError) bool {
	return strings.HasPrefix(refusal.Command, "no ") && missing().MatchString(refusal.Answer)
}

// mender types the additions or the removals among deltas. It goes on after a refusal, and keeps the last.
type mender struct {
	editor  *cli.Editor
	sign    byte
	refusal error
}

func (m *mender) mend(ctx context.Context, deltas []conftree.Delta) error {
	if m.sign == '-' { // what refers to a line comes after it
		deltas = slices.Clone(deltas)
		slices.Reverse(deltas)
	}
	home := m.editor.Mode()
	for _, d := range deltas {
		if !m.concerns(d) {
			continue
		}
		var err error
		if d.Sign != '-' || permanent().MatchString(d.Line) {
			err = m.enter(ctx, d, home)
		}
		if err == nil && d.Sign == '-' {
			err = m.remove(ctx, d.Line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *mender) concerns(d conftree.Delta) bool {
	return d.Sign == m.sign || d.Sign == ' ' && slices.ContainsFunc(d.Children, m.concerns)
}

func (m *mender) enter(ctx context.Context, d conftree.Delta, home string) error {
	answer, err := m.try(ctx, d.Line)
	if answer != "" || err != nil {
		return err
	}
	if err := m.mend(ctx, d.Children); err != nil {
		return err
	}
	return m.editor.Leave(ctx, home)
}

// remove types a line's opposite. Some are understood only without the value, so words are dropped from the end.
func (m *mender) remove(ctx context.Context, line string) error {
	if setting, ok := strings.CutPrefix(line, "no "); ok {
		_, err := m.try(ctx, setting)
		return err
	}
	header, _, _ := strings.Cut(line, "\n")
	words, least := strings.Fields(header), 1
	switch words[0] {
	case "banner":
		words = words[:min(2, len(words))]
	case "neighbor", "ip", "ipv6": // a shorter form removes more than the line
		least = 3
	}
	if permanent().MatchString(line) {
		least = len(words)
	}
	for n := len(words); ; n-- {
		answer, err := m.try(ctx, "no "+strings.Join(words[:n], " "))
		if err != nil || n <= least || !syntax().MatchString(answer) {
			return err
		}
	}
}

// try types a line, and returns the answer if it is refused.
func (m *mender) try(ctx context.Context, line string) (string, error) {
	err := m.editor.Line(ctx, line)
	if refusal, ok := errors.AsType[*driver.RefusedError](err); ok {
		m.refusal = err
		return refusal.Answer + "\n", nil
	}
	return "", err
}
