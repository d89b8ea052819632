package sites

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
)

// regroupEvery is how soon a relay hears that grains or pillar have moved a node into a group, or out of one.
const regroupEvery = 10 * time.Second

// briefing keeps a relay's locks, windows and grants up to date.
type briefing struct {
	*session
	told    *sitewire.Controls
	granted *sitewire.Grants
	// These end the wait for the next look.
	changed, regrouped, regranted <-chan struct{}
	due                           time.Time
}

// add puts in a message what has changed. The controls are looked at
// after its orders were, so no job meets older ones than it did at the gate.
func (b *briefing) add(ctx context.Context, down *sitewire.Down) error {
	var grants *sitewire.Grants
	if grants, b.regranted = b.Grants(b.Name); grants != b.granted {
		b.granted, down.Grants = grants, grants
	}
	holdable := func(o sitewire.Order) bool { return o.Share != nil && o.Share.Terms.Holdable }
	if time.Now().Before(b.due) && !wake.Closed(b.changed) && !wake.Closed(b.regrouped) && down.Keys == nil && !slices.ContainsFunc(down.Orders, holdable) {
		return nil
	}
	b.changed, b.regrouped, b.due = b.Control.Changed.Next(), b.Groups.Changed(), time.Now().Add(regroupEvery)
	next := b.Control.For(ctx, func() []string { return b.Fleet.SiteIDs(b.Site) })
	if !reflect.DeepEqual(&next, b.told) {
		b.told, down.Controls = &next, &next
	}
	return ctx.Err() // without its context, For errs towards holding every node
}
