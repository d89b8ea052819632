package sites

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/fleet"
)

const (
	helloTimeout = 30 * time.Second
	// A node that has been attached this long without sending its grains is asked for them.
	introduceAfter = time.Second
	introduceAgain = time.Minute
	// clockSlack is how far the leader's clock may move in a session that goes on.
	clockSlack = 2 * time.Second
)

var (
	errRekeyed = errors.New("the site has new secrets")
	errStepped = errors.New("the leader's clock was stepped")
)

// session is one relay's stay with this leader.
type session struct {
	*Server
	relay
	stream *link.Stream
	hello  sitewire.Hello
	visit  *fleet.Visit

	rekeyed, ordered *wake.Set
	strangers        *wake.Set // nodes that came without grains
	lastOrder        uint64

	welcomed time.Time     // by the monotonic clock
	toldTime sitewire.Time // then
}

func (s *Server) serveSession(ctx context.Context, r relay, stream *link.Stream) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	c := &session{Server: s, relay: r, stream: stream, strangers: wake.NewSet()}
	var stopKeys, stopOrders func()
	c.rekeyed, stopKeys = s.Fleet.Rekeyed.Subscribe(r.Site)
	defer stopKeys()
	c.ordered, stopOrders = s.Jobs.Ordered.Subscribe(r.Name)
	defer stopOrders()

	slow := time.AfterFunc(helloTimeout, end)
	welcome, err := c.greet(ctx)
	if slow.Stop(); err != nil {
		return err
	}
	if err := stream.Send(welcome); err != nil || welcome.Reset {
		return err
	}
	c.visit = s.Fleet.Presence.Arrive(r.Name, r.Site, c.hello, end)
	defer c.visit.Leave()
	c.noteStrangers(c.hello.Nodes)
	s.Log.Info("a relay is linked", "relay", r.Name, "site", r.Site, "path", c.hello.Path, "transport", c.hello.Transport)

	var group errgroup.Group
	group.Go(func() error { defer end(); return c.listen() })
	group.Go(func() error { defer end(); return c.speak(ctx) })
	s.Log.Info("a relay's session has ended", "relay", r.Name, "site", r.Site, "cause", group.Wait())
	return nil
}

func (c *session) greet(ctx context.Context) (welcome sitewire.Welcome, err error) {
	if err := c.stream.Recv(&c.hello); err != nil {
		return welcome, err
	}
	if c.hello.Version != sitewire.Version {
		return welcome, fmt.Errorf("the relay speaks version %d and the masters %d: upgrade the older", c.hello.Version, sitewire.Version)
	}
	if welcome.Secrets, err = c.Fleet.Secrets(ctx, c.Site); err != nil {
		return welcome, err
	}
	welcome.Reset, err = c.Jobs.Attach(ctx, c.Name, c.Site, c.hello.Position)
	welcome.Version, welcome.Now, c.lastOrder = sitewire.Version, c.Jobs.Now(), c.hello.Position.Order
	c.welcomed, c.toldTime = time.Now(), welcome.Now
	return welcome, err
}

// stepped reports whether the relay may still judge expiry by a time that the
// leader has left. A new session tells it the time before any order.
func (c *session) stepped() bool {
	expected := c.toldTime.Add(time.Since(c.welcomed))
	return c.Jobs.Now().Std().Sub(expected.Std()).Abs() > clockSlack
}

func (c *session) listen() error {
	for {
		var up sitewire.Up
		if err := c.stream.Recv(&up); err != nil {
			return err
		}
		c.visit.Update(up)
		c.noteStrangers(up.Nodes)
		if up.Echo != 0 {
			if err := c.stream.Send(sitewire.Down{Echo: up.Echo, Now: c.Jobs.Now()}); err != nil {
				return err
			}
		}
	}
}

func (c *session) noteStrangers(nodes map[string]sitewire.Presence) {
	for id, seen := range nodes {
		if seen.Up && c.Fleet.SiteOf(id) == c.Site && !c.Fleet.HasGrains(id) {
			c.strangers.Add(id)
		}
	}
}

func (c *session) speak(ctx context.Context) error {
	down := sitewire.Down{Devices: &sitewire.Devices{Replace: true, Set: c.Devices(c.Name)}}
	if keys := c.Fleet.SiteKeys(c.Site); !bytes.Equal(sitewire.KeysDigest(keys), c.hello.Keys) {
		down.Keys = &sitewire.Keys{Replace: true, Set: keys}
	}
	var told sitewire.Revision
	introductions := introductions{session: c, due: map[string]time.Time{}}
	controls := briefing{session: c}
	for caughtUp := false; ; down = (sitewire.Down{}) {
		revised := c.Revisions.Changed()
		if current := c.Revisions.Current().ForRelay(); current != told {
			told, down.Revision = current, &current
			c.visit.Told(current.ID)
		}
		if err := c.gather(ctx, &down); err != nil {
			return err
		}
		if err := controls.add(ctx, &down); err != nil {
			return err
		}
		down.Introduce = introductions.take()
		down.CaughtUp = !caughtUp && len(down.Orders) == 0
		caughtUp = caughtUp || down.CaughtUp
		if !down.Empty() {
			if err := c.stream.Send(down); err != nil {
				return err
			}
			continue
		}
		select {
		case <-revised:
		case <-controls.changed:
		case <-controls.regrouped:
		case <-controls.regranted:
		case <-time.After(time.Until(controls.due)):
		case <-c.ordered.C:
		case <-c.rekeyed.C:
		case <-c.strangers.C:
		case <-introductions.next():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// gather adds the next orders, then the changes of devices, and then those of keys.
// The relay applies them the other way round: so it knows every node that is named.
func (c *session) gather(ctx context.Context, down *sitewire.Down) (err error) {
	if down.Orders, err = c.Jobs.Orders(ctx, c.Name, c.hello.Position.Incarnation, c.lastOrder); err != nil {
		return err
	}
	if len(down.Orders) > 0 {
		if c.stepped() {
			return errStepped
		}
		c.lastOrder = down.Orders[len(down.Orders)-1].Seq
	}
	ids := c.rekeyed.Take()
	if slices.Contains(ids, "") {
		return errRekeyed
	} else if len(ids) == 0 {
		return nil
	}
	if held := c.Devices(c.Name, ids...); down.Devices != nil {
		maps.Copy(down.Devices.Set, held)
	} else if len(held) > 0 {
		down.Devices = &sitewire.Devices{Set: held}
	}
	if down.Keys != nil {
		down.Keys.Set = c.Fleet.SiteKeys(c.Site)
	} else {
		down.Keys = &sitewire.Keys{Set: c.Fleet.SiteKeys(c.Site, ids...)}
	}
	return nil
}

// introductions says when to ask the relay for each stranger's grains.
type introductions struct {
	*session
	due map[string]time.Time
}

func (in introductions) take() (ids []string) {
	for _, id := range in.strangers.Take() {
		in.due[id] = time.Now().Add(introduceAfter)
	}
	for id, due := range in.due {
		if time.Now().Before(due) {
			continue
		}
		if in.Fleet.HasGrains(id) || !slices.Contains(in.Fleet.Presence.Find(id).Relays, in.Name) {
			delete(in.due, id)
		} else {
			ids, in.due[id] = append(ids, id), time.Now().Add(introduceAgain)
		}
	}
	return ids
}

func (in introductions) next() <-chan time.Time {
	if len(in.due) == 0 {
		return nil
	}
	return time.After(introduceAfter)
}
