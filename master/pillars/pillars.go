// Package pillars renders pillar on a master, and resolves the targets that may
// depend on it.
//
// [Service.Answer] renders anew for each request of a node, with the grains in
// that request. A [View] is the fleet under one revision: it serves targets,
// runners and explanations, from each node's last grains. Rendered pillar stays
// in this master's memory, and a failed render is never kept.
//
// Call [New] before the group runs, and [Forget] in the command that removes a
// node's key.
package pillars

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/hook"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/gpg"
	"github.com/brinemesh/brine/policy/jinja"
	"github.com/brinemesh/brine/policy/pillar"
	"github.com/brinemesh/brine/policy/target"
)

// MaxSize is the size of the largest pillar, in bytes of msgpack.
const MaxSize = sitewire.MaxBody

// Fleet knows the accepted nodes.
type Fleet interface {
	// IDs lists them in order.
	IDs() []string
	// SiteOf gives "" for any other id.
	SiteOf(id string) string
	// Grains and PackedGrains give a node's last grains, or [target.ErrUnknown].
	Grains(id string) (*value.Map, error)
	PackedGrains(id string) (value.Packed, error)
}

// Config holds a service's collaborators. The first three are required.
type Config struct {
	Group *consensus.Group
	Fleet Fleet
	// Open opens a revision by its id, and for "" the newest. See [From].
	Open func(ctx context.Context, id string) (Revision, error)

	// Keys gives the GPG keys. It is called only for a render that meets ciphertext.
	Keys func() (*gpg.Keyring, error)
	// Commands are the functions that touch the master's machine. Templates may
	// call them only under brine_template_commands.
	Commands []*funcs.Func
	// Hook runs plugins.
	Hook *hook.Pool
	// Runner serves saltutil.runner, for the few runners that templates may call.
	Runner func(ctx context.Context, name string, args []any, kwargs *value.Map) (any, error)
	Log    *slog.Logger
}

// Service renders pillar. It is safe for concurrent use.
type Service struct {
	config             Config
	sandboxed, trusted *funcs.Table
	templates          *jinja.Cache
	slots              *slots
	cache              cache
	homes              *homes
}

// New adds pillar to a group that has yet to run.
func New(config Config) *Service {
	config.Log = cmp.Or(config.Log, slog.Default())
	s := &Service{config: config, templates: jinja.NewCache(), slots: newSlots(), cache: newCache(), homes: newHomes(config.Group)}
	s.sandboxed, s.trusted = s.tables()
	return s
}

// Answer serves the request of a node, whose id the caller has proved. A failed
// render is an answer, with "_errors"; after an error the node may ask again.
func (s *Service) Answer(ctx context.Context, ask sitewire.PillarRequest) (sitewire.Answer, error) {
	grains := ask.Request.Grains
	if len(grains) == 0 {
		var err error
		if grains, err = s.config.Fleet.PackedGrains(ask.ID); errors.Is(err, target.ErrUnknown) {
			return sitewire.Answer{Refusal: ask.ID + " has not sent its grains yet"}, nil
		} else if err != nil {
			return sitewire.Answer{}, err
		}
	}
	request, err := s.requestOf(ask, grains)
	if err != nil {
		return sitewire.Answer{Refusal: err.Error()}, nil
	}
	if err := s.homes.learn(ctx, ask, request); err != nil {
		s.config.Log.WarnContext(ctx, "cannot record a node's pillarenv", "node", ask.ID, "error", err)
	}
	view, err := s.View(ctx, ask.Revision)
	if err != nil {
		return sitewire.Answer{}, err
	}
	got, err := view.render(ctx, request)
	if err != nil {
		return sitewire.Answer{}, err
	}
	if request.Override.Len()+request.Extra.Len() == 0 && envsOf(request) == s.homes.of(ask.ID) {
		s.cache.put(view.keyOf(ctx, request, grains), got)
	}
	return sitewire.Answer{Value: got.packed, Broken: got.err != nil}, nil
}

func (s *Service) requestOf(ask sitewire.PillarRequest, grains value.Packed) (pillar.Request, error) {
	var errs []error
	unpack := func(field string, packed value.Packed) *value.Map {
		m, err := packed.Map()
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", field, err))
		}
		return m
	}
	request := pillar.Request{
		ID: ask.ID, Site: s.config.Fleet.SiteOf(ask.ID), Saltenv: ask.Request.SaltEnv, Pillarenv: ask.Request.PillarEnv,
		Grains:   unpack("grains", grains),
		Override: unpack("pillar_override", ask.Request.Override),
		Extra:    unpack("extra_minion_data", ask.Request.Extra),
	}
	if max(len(request.Saltenv), len(request.Pillarenv)) > maxEnvName {
		errs = append(errs, fmt.Errorf("the name of an environment may have at most %d bytes", maxEnvName))
	}
	return request, errors.Join(errs...)
}
