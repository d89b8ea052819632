package pillars

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/pillar"
	"github.com/brinemesh/brine/policy/target"
)

// rendersPerView is how many nodes' pillar one caller renders at once.
const rendersPerView = 16

// View is the fleet under one revision. It serves one request, whose context it
// was opened with, and is safe for concurrent use.
type View struct {
	service  *Service
	revision Revision
}

// View opens a revision by its id. For "" that is the newest or, to a runner
// that a template called, the one being rendered.
func (s *Service) View(ctx context.Context, revision string) (*View, error) {
	if r := renderingOf(ctx); r != nil && revision == "" {
		return r.view, nil
	}
	opened, err := s.config.Open(ctx, revision)
	if err != nil {
		return nil, fmt.Errorf("open the pillar sources: %w", err)
	}
	return &View{s, opened}, nil
}

// Settings gives the revision's Salt options. The caller must not change them.
func (v *View) Settings() *saltconf.Master { return v.revision.Settings }

// Select lists, in order, the accepted nodes that match. Undecided are those for
// which the answer depends on unknown grains, or on a pillar that fails to render.
func (v *View) Select(ctx context.Context, m *target.Matcher) (matched, undecided []string, err error) {
	ids := v.service.config.Fleet.IDs()
	if names, ok := m.Names(); ok {
		ids = slices.Sorted(slices.Values(names))
	}
	return v.Among(ctx, m, ids)
}

// Among is Select for some ids, and keeps their order.
func (v *View) Among(ctx context.Context, m *target.Matcher, ids []string) (matched, undecided []string, err error) {
	verdicts, failures := make([]bool, len(ids)), make([]error, len(ids))
	forEach(len(ids), m.UsesPillar(), func(i int) { verdicts[i], failures[i] = v.match(ctx, m, ids[i]) })
	for i, id := range ids {
		switch {
		case errors.Is(failures[i], target.ErrUnknown):
			undecided = append(undecided, id)
		case failures[i] != nil:
			return nil, nil, fmt.Errorf("match %s: %w", id, failures[i])
		case verdicts[i]:
			matched = append(matched, id)
		}
	}
	return matched, undecided, nil
}

func forEach(n int, parallel bool, fn func(i int)) {
	var group errgroup.Group
	group.SetLimit(rendersPerView)
	for i := range n {
		if parallel {
			group.Go(func() error { fn(i); return nil })
		} else {
			fn(i)
		}
	}
	_ = group.Wait() // none fails
}

// Matches reports whether id is an accepted node that is known to match.
func (v *View) Matches(ctx context.Context, m *target.Matcher, id string) (bool, error) {
	ok, err := v.match(ctx, m, id)
	if errors.Is(err, target.ErrUnknown) {
		return false, nil
	}
	return ok, err
}

func (v *View) match(ctx context.Context, m *target.Matcher, id string) (bool, error) {
	site := v.service.config.Fleet.SiteOf(id)
	if site == "" || ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	return m.Match(&node{ctx: ctx, view: v, id: id, site: site})
}

// node is a [target.Node] whose pillar is rendered if it is asked for, and once.
type node struct {
	ctx      context.Context
	view     *View
	id, site string

	pillar *value.Map
	err    error
}

func (n *node) ID() string { return n.id }

func (n *node) Site() string { return n.site }

func (n *node) Grains() (*value.Map, error) { return n.view.Grains(n.id) }

func (n *node) Pillar() (*value.Map, error) {
	if n.pillar != nil || n.err != nil {
		return n.pillar, n.err
	}
	got, err := n.view.held(n.ctx, n.id)
	switch {
	case err != nil:
		n.err = err
	case got.err != nil:
		n.err = fmt.Errorf("%w: %w", target.ErrUnknown, got.err)
	default:
		n.pillar, n.err = got.packed.Map()
	}
	return n.pillar, n.err
}

// Grains gives a node's last grains, or [target.ErrUnknown]. The caller must not change them.
func (v *View) Grains(id string) (*value.Map, error) { return v.service.config.Fleet.Grains(id) }

// Saltenv gives the one that a node's own config names, or "".
func (v *View) Saltenv(id string) string { return v.service.homes.of(id).Saltenv }

// AnyGrains gives those of the first node that has sent some, or nil.
func (v *View) AnyGrains() *value.Map {
	for _, id := range v.service.config.Fleet.IDs() {
		if grains, err := v.Grains(id); err == nil {
			return grains
		}
	}
	return nil
}

// held gives the pillar that a node would hold after a refresh.
func (v *View) held(ctx context.Context, id string) (rendered, error) {
	if depthOf(ctx) == maxDepth {
		return rendered{}, target.ErrUnknown
	}
	grains, err := v.service.config.Fleet.PackedGrains(id)
	if err != nil {
		return rendered{}, err
	}
	request := v.requestFor(id)
	key := v.keyOf(ctx, request, grains)
	if got, ok := v.service.cache.get(key); ok {
		return got, nil
	}
	if request.Grains, err = grains.Map(); err != nil {
		return rendered{}, err
	}
	got, err := v.render(ctx, request)
	if err == nil {
		v.service.cache.put(key, got)
	}
	return got, err
}

// requestFor is the request that a node makes for its own pillar, less its grains.
func (v *View) requestFor(id string) pillar.Request {
	home := v.service.homes.of(id)
	return pillar.Request{ID: id, Site: v.service.config.Fleet.SiteOf(id), Saltenv: home.Saltenv, Pillarenv: home.Pillarenv}
}

// Held returns, by id, the pillar that targets are matched against, as
// [value.Packed]. One that fails has "_errors". Nodes without grains are left out.
func (v *View) Held(ctx context.Context, ids []string) (*value.Map, error) {
	pillars, failures := make([]rendered, len(ids)), make([]error, len(ids))
	forEach(len(ids), true, func(i int) { pillars[i], failures[i] = v.held(ctx, ids[i]) })
	byID := value.NewMap(len(ids))
	for i, id := range ids {
		if failures[i] == nil {
			byID.Set(id, pillars[i].packed)
		} else if !errors.Is(failures[i], target.ErrUnknown) {
			return nil, failures[i]
		}
	}
	return byID, nil
}

// Render renders a pillar anew, for any id and grains. One that fails has "_errors".
func (v *View) Render(ctx context.Context, request pillar.Request) (value.Packed, error) {
	request.Site = v.service.config.Fleet.SiteOf(request.ID)
	got, err := v.render(ctx, request)
	return got.packed, err
}

// Compile is Render for whoever may read every node's pillar: a failure is an error, in full.
func (v *View) Compile(ctx context.Context, request pillar.Request) (*value.Map, error) {
	request.Site = v.service.config.Fleet.SiteOf(request.ID)
	got, err := v.render(ctx, request)
	if err = errors.Join(err, got.err); err != nil {
		return nil, err
	}
	return got.packed.Map()
}

// Top returns the merged top file. If that fails to render, failures says why.
func (v *View) Top(ctx context.Context, request pillar.Request) (top *value.Map, failures []error, err error) {
	_, err = v.compile(ctx, request.ID, func(ctx context.Context, c *pillar.Compiler) { top, failures = c.Top(ctx, request) })
	return top, failures, err
}
