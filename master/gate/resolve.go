package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/revision"
)

// typoChecks is how many unknown ids of one list are compared with every known one.
const typoChecks = 32

// Preview resolves a selector as Submit would, and sends nothing.
func (g *Gate) Preview(ctx context.Context, selector client.Selector) (client.Preview, error) {
	current, err := g.revision(ctx)
	if err != nil {
		return client.Preview{}, err
	}
	picked, err := g.resolve(ctx, current, selector)
	if err == nil && len(picked.Matched) == 0 {
		picked.Reason = g.noMatch(selector, picked).Error()
	}
	return picked, err
}

func (g *Gate) resolve(ctx context.Context, current revision.Revision, selector client.Selector) (picked client.Preview, err error) {
	if len(selector.Target) > MaxTarget {
		return picked, apierr.Invalid("the target has %d bytes, and the limit is %d: use a pattern or a grain", len(selector.Target), MaxTarget)
	}
	settings, err := g.Revisions.Settings(ctx, current)
	if err != nil {
		return picked, err
	}
	matcher, err := g.Groups.Compile(selector, settings.Nodegroups)
	if err != nil {
		return picked, err
	}
	typed := selector.TargetType != "nodegroup" && selector.TargetType != client.ByGroup
	if names, literal := matcher.Names(); literal {
		return g.byName(names, typed)
	}
	if err := g.checkSpelling(matcher.Mentions(), true); err != nil && typed {
		return picked, err
	}
	view, err := g.Pillars.View(ctx, current.ID)
	if err != nil {
		return picked, err
	}
	picked.Matched, picked.Undecided, err = view.Select(ctx, matcher)
	if picked.Matched == nil {
		picked.Matched = []string{}
	}
	return picked, err
}

// byName looks ids up.
func (g *Gate) byName(names []string, typed bool) (picked client.Preview, err error) {
	picked.Matched, names = []string{}, slices.Sorted(slices.Values(names))
	for _, id := range names {
		if g.Fleet.SiteOf(id) != "" {
			picked.Matched = append(picked.Matched, id)
		} else if endpoint.CheckID(id) == nil {
			picked.Strangers = append(picked.Strangers, id)
		}
	}
	if typed && len(picked.Matched) > 0 {
		err = g.checkSpelling(names, false)
	}
	return picked, err
}

// checkSpelling refuses an unknown id, of some in order, that is nearly a known
// one which they lack. With series, one that differs only in its digits passes:
// an expression may go on naming web3 after that node is retired.
func (g *Gate) checkSpelling(ids []string, series bool) error {
	unknown := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return g.Fleet.SiteOf(id) != "" })
	if len(unknown) == 0 {
		return nil
	}
	unnamed := slices.DeleteFunc(slices.Clone(g.Fleet.IDs()), func(id string) bool {
		_, named := slices.BinarySearch(ids, id)
		return named
	})
	for _, id := range unknown[:min(len(unknown), typoChecks)] {
		meant := suggest.Closest(id, unnamed)
		if meant != "" && g.Fleet.KeyState(id) == "" && (!series || withoutDigits(id) != withoutDigits(meant)) {
			return apierr.NoMatch("there is no node '%s'; did you mean '%s'?", id, meant)
		}
	}
	return nil
}

func withoutDigits(id string) string {
	return strings.Join(strings.FieldsFunc(id, unicode.IsDigit), "")
}

// noMatch explains a selection without a node.
func (g *Gate) noMatch(selector client.Selector, picked client.Preview) error {
	why := fmt.Sprintf("no accepted node matches '%.200s'", selector.Target)
	switch {
	case len(picked.Strangers) > 0:
		id := picked.Strangers[0]
		switch g.Fleet.KeyState(id) {
		case endpoint.Pending:
			why = fmt.Sprintf("the key of '%s' is not yet accepted: check it with `salt-key -f %[1]s`, then run `salt-key -a %[1]s`", id)
		case endpoint.Rejected:
			why = fmt.Sprintf("the key of '%s' was rejected: see `salt-key -L`", id)
		default:
			why = fmt.Sprintf("there is no node '%s'%s", id, suggest.Or(id, g.Fleet.IDs(), "`brine node list` shows them"))
		}
	case len(picked.Undecided) > 0:
		why += fmt.Sprintf("; the grains or pillar of %d, such as %s, are not known", len(picked.Undecided), picked.Undecided[0])
	case len(g.Fleet.IDs()) == 0:
		why += "; no key is accepted yet: see `salt-key -L`"
	}
	return apierr.NoMatch("%s", why)
}
