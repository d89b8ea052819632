package sim

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/relay"
	"github.com/brinemesh/brine/relay/forward"
	"github.com/brinemesh/brine/relay/mesh"
)

// Relay is one of a world's relays.
type Relay struct {
	Process
	Name, Site string
	// Parts is its latest run.
	Parts *relay.Relay
	// These are its flags, from the next start.
	SpoolBytes, Bandwidth int64
	Via                   []string

	mu      sync.Mutex
	serving *serving
}

// serving is one stretch in which a relay takes nodes.
type serving struct {
	ctx   context.Context
	site  endpoint.Site
	relay *Relay
	parts *relay.Relay
}

// AddRelay joins a relay to a site, and waits until it serves nodes. Any setup
// is done before its first start.
func (w *World) AddRelay(site string, setup ...func(*Relay)) *Relay {
	w.Helper()
	if !w.sites[site] {
		w.sites[site] = true
		secrets, err := siteKeys()
		w.Must(err)
		w.Must(w.Leader().Parts.Fleet.SetSecrets(w.ctx, "sim", site, secrets))
	}
	r := w.newRelay(site, w.TempDir())
	for _, prepare := range setup {
		prepare(r)
	}
	w.Must(r.start(w.token(identity.RoleRelay, site)))
	w.Eventually("the relay serves", func() bool { return r.open() != nil })
	return r
}

// ResumeRelay starts a relay on the folder of one that has joined before.
func (w *World) ResumeRelay(site, dir string) *Relay {
	w.Helper()
	r := w.newRelay(site, dir)
	w.Must(r.Start())
	return r
}

func (w *World) newRelay(site, dir string) *Relay {
	r := &Relay{Process: Process{world: w, IP: fmt.Sprintf("10.1.0.%d", len(w.Relays)+1), Dir: dir}, Site: site}
	w.Relays = append(w.Relays, r)
	return r
}

// Start starts a relay that was killed.
func (r *Relay) Start() error { return r.start("") }

func (r *Relay) start(token string) error {
	w, log := r.world, r.world.log.With("relay", r.IP)
	r.plugIn()
	links, err := mesh.Open(w.ctx, mesh.Config{
		Dir: r.Dir, Join: token, Listen: r.IP, ForwardPort: forward.Port, Via: r.Via, Bandwidth: r.Bandwidth,
		Link: link.Options{Network: r.host}, Log: log,
	})
	if err != nil {
		return err
	}
	parts, err := relay.Open(relay.Config{
		Name: links.Identity.Name, Dir: r.Dir, SpoolBytes: r.SpoolBytes, Connect: links.Connect, Host: r.serve, Log: log,
		Release: r.Release, Wall: r.wall, FindDriver: w.Lab.Find,
	})
	if err != nil {
		return errors.Join(err, links.Close())
	}
	r.Name, r.Parts = links.Identity.Name, parts
	r.launch(func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return links.Run(ctx, parts.Blob) })
		group.Go(func() error { return parts.Run(ctx) })
		return group.Wait()
	})
	return nil
}

// CutFromMasters drops, or lets through again, what goes between the relay and the masters.
func (r *Relay) CutFromMasters(cut bool) {
	for _, m := range r.world.Masters {
		r.world.Net.Block(r.IP, m.IP, cut)
		r.world.Net.Block(m.IP, r.IP, cut)
	}
}

func (r *Relay) serve(ctx context.Context, site endpoint.Site, _ endpoint.Secrets) error {
	r.mu.Lock()
	r.serving = &serving{ctx, site, r, r.Parts}
	r.mu.Unlock()
	<-ctx.Done()
	return nil
}

// open gives nil while the relay takes no nodes.
func (r *Relay) open() *serving {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.serving == nil || r.serving.ctx.Err() != nil {
		return nil
	}
	return r.serving
}
