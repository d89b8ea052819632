// Package nodedata holds the runners that show and clear what the masters hold
// about nodes: pillar.*, mine.* and cache.*. Pass [Runners.Funcs] to runners.New.
package nodedata

import (
	"context"
	"errors"
	"slices"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/banks"
	"github.com/brinemesh/brine/master/mine"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/target"
)

// Runners holds what the runners work on. All fields are required.
type Runners struct {
	Pillars *pillars.Service
	Mine    *mine.Store
	Banks   *banks.Store
	// ForgetGrains drops a node's grains, until it next sends them.
	ForgetGrains func(ctx context.Context, id string) error
}

// Funcs returns the runners. mine.update needs salt.execute in the same table.
func (r Runners) Funcs() []*funcs.Func {
	return slices.Concat(r.pillarFuncs(), r.mineFuncs(), r.cacheFuncs(), r.bankFuncs(), r.commandFuncs())
}

type selectArgs struct {
	Target     any    `arg:"tgt" help:"The nodes."`
	TargetType string `arg:"tgt_type" default:"glob" help:"How the target is read."`
}

// choose resolves a target under the newest revision. None means every node.
func (r Runners) choose(ctx context.Context, a selectArgs) (*pillars.View, []string, error) {
	if a.Target == nil {
		a = selectArgs{"*", "glob"}
	}
	view, err := r.Pillars.View(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	m, err := target.Compile(a.Target, a.TargetType, target.Options{Nodegroups: view.Settings().Nodegroups})
	if err != nil {
		return nil, nil, apierr.Invalid("%v", err)
	}
	ids, _, err := view.Select(ctx, m)
	return view, ids, err
}

// blameCaller marks the errors of the mine that the caller can cure.
func blameCaller(err error) error {
	if _, refused := errors.AsType[*mine.RefusedError](err); refused || errors.Is(err, mine.ErrTooLarge) {
		return apierr.Invalid("%v", err)
	}
	return err
}
