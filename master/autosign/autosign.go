// Package autosign decides on a new key by Salt's auto_accept, autosign_file,
// autoreject_file, autosign_grains_dir and pki_dir/minions_autosign.
//
// Those files lie on the master that runs from a Salt config, so the others ask
// it. Serve [Judge.Streams] to them, and call [Judge.Decide] for each sign-in.
package autosign

import (
	"context"
	"crypto/x509"
	"log/slog"
	"slices"
	"sync"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/revision"
)

const decideStream = "autosign/decide"

// Judge is safe for concurrent use.
type Judge struct {
	Group     *consensus.Group
	Revisions *revision.Store
	// Conf is nil unless this master runs from a Salt config.
	Conf *saltconf.Master
	Log  *slog.Logger

	faults sync.Map // the last one logged, by file
}

// Decide says whether a key is to be accepted, rejected or left pending. While the
// files are out of reach, only auto_accept holds, and only if none could overrule it.
func (j *Judge) Decide(ctx context.Context, request sitewire.SignIn) (endpoint.KeyState, error) {
	current := j.Revisions.Current()
	owner := current.Source(revision.Folders).Master
	if j.Conf != nil && (owner == "" || owner == j.Group.Name()) {
		return j.byFiles(request), nil
	}
	if state, ok := j.ask(ctx, owner, request); ok {
		return state, nil
	}
	settings, err := j.Revisions.Settings(ctx, current)
	if err == nil && settings.AutoAccept && settings.AutorejectFile == "" {
		return endpoint.Accepted, nil
	}
	return endpoint.Pending, err
}

func (j *Judge) ask(ctx context.Context, owner string, request sitewire.SignIn) (state endpoint.KeyState, ok bool) {
	if !slices.ContainsFunc(j.Group.Members(), func(m consensus.Member) bool { return m.Name == owner && m.Reachable }) {
		return "", false
	}
	stream, err := j.Group.Dial(ctx, owner, decideStream)
	if err == nil {
		err = stream.Call(ctx, request, &state)
	}
	return state, err == nil
}

// Streams gives the handlers that the other masters need.
func (j *Judge) Streams() link.Mux {
	if j.Conf == nil {
		return nil
	}
	return link.Mux{decideStream: link.Handle(func(_ context.Context, _ *x509.Certificate, request sitewire.SignIn) (endpoint.KeyState, error) {
		return j.byFiles(request), nil
	})}
}
