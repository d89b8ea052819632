package api

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/automation/calls"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/master/runners"
	"github.com/brinemesh/brine/master/runners/wheel"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/reaction"
)

func (s *Server) runnerRoutes() {
	s.route("POST /runners", onLeader, access.Run, "Call a runner or a wheel function.", exchange(func(r *http.Request, request client.RunnerRequest) (client.RunnerResult, error) {
		if err := pack(&request.Call); err != nil {
			return client.RunnerResult{}, err
		}
		result, err := s.RunRunner(r.Context(), request)
		show(r, &result.PackedReturn, &result.Return)
		return result, err
	}))
	s.route("GET /runners/{jid}", onLeader, access.Read, "Read the result of a runner.", answer(func(r *http.Request) (client.RunnerResult, error) {
		result, err := s.Calls.Result(r.Context(), r.PathValue("jid"))
		show(r, &result.PackedReturn, &result.Return)
		return result, err
	}))
}

// RunRunner calls a runner or a wheel function for the caller that ctx carries, and records that as a job.
func (s *Server) RunRunner(ctx context.Context, request client.RunnerRequest) (client.RunnerResult, error) {
	if !slices.Contains([]string{"", reaction.Runner, reaction.Wheel}, request.Client) {
		return client.RunnerResult{}, apierr.Invalid("client must be runner or wheel, not %.40q", request.Client)
	}
	return s.Calls.Run(ctx, request)
}

// Functions gives one client's functions, and the master's id, under the newest options.
func (s *Server) Functions(ctx context.Context, kind string) (calls.Functions, string, error) {
	settings, err := s.Revisions.Settings(ctx, s.Revisions.Current())
	if err != nil {
		return nil, "", err
	}
	switch kind {
	case reaction.Wheel:
		return runners.Of(&funcs.Node{ID: settings.ID, Opts: settings.Opts, Table: funcs.NewTable(wheel.Funcs(inside{s.Config}))}), settings.ID, nil
	case reaction.Caller:
		view, err := s.Pillars.View(ctx, s.Revisions.Current().ID)
		if err != nil {
			return nil, "", err
		}
		return runners.Of(view.MasterNode()), settings.ID, nil
	}
	opts := settings.Opts
	if !caller.Of(ctx).Rights.Has(access.Admin) { // these would let them log in as others
		opts = opts.Clone()
		opts.Delete("sharedsecret")
		opts.Delete("auth.ldap.bindpw")
	}
	all := runners.New(inside{s.Config}, opts, s.Runners)
	if settings.BrinePlugins != "" {
		all = all.WithPlugins(s.Plugins.Runner)
	}
	return all, settings.ID, nil
}

// CallRunner calls a runner for a template, on any master. It must be one that starts no job.
func (s *Server) CallRunner(ctx context.Context, name string, args []any, kwargs *value.Map) (any, error) {
	settings, err := s.Revisions.Settings(ctx, s.Revisions.Current())
	if err != nil {
		return nil, err
	}
	return runners.New(inside{s.Config}, settings.Opts, s.Runners).Call(ctx, name, args, kwargs)
}

// inside is the API as runners call it, within the leader.
type inside struct{ parts Config }

func (in inside) SubmitJob(ctx context.Context, request client.JobRequest) (client.Job, error) {
	return in.parts.Gate.Submit(ctx, request)
}

func (in inside) Preview(ctx context.Context, selector client.Selector) (client.Preview, error) {
	return in.parts.Gate.Preview(ctx, selector)
}

func (in inside) Job(ctx context.Context, jid string) (client.Job, error) {
	return in.parts.Jobs.Job(ctx, jid)
}

func (in inside) Jobs(ctx context.Context, query client.JobQuery) ([]client.Job, error) {
	return in.parts.Jobs.Jobs(ctx, query)
}

func (in inside) Nodes(ctx context.Context) ([]client.Node, error) { return in.parts.Fleet.Nodes(ctx) }

func (in inside) Keys(ctx context.Context) (client.Keys, error) { return in.parts.Fleet.Keys(ctx) }

func (in inside) ChangeKeys(ctx context.Context, change client.KeysRequest) ([]client.Key, error) {
	if err := caller.Of(ctx).Need(access.Admin, "change keys"); err != nil {
		return nil, in.parts.Audit.Refuse(ctx, err, "key."+change.Action, "")
	}
	return in.parts.Fleet.ChangeKeys(ctx, caller.Of(ctx).User, change)
}

func (in inside) OfferKey(ctx context.Context, key client.Key) error {
	_, err := in.parts.Fleet.Import(ctx, []client.Key{key})
	return err
}

func (in inside) Status(ctx context.Context) (client.Status, error) {
	return in.parts.Status.Status(ctx)
}

var errEnough = errors.New("the reader has had enough")

func (in inside) WatchJob(ctx context.Context, jid string, patience time.Duration) iter.Seq2[client.Target, error] {
	return func(yield func(client.Target, error) bool) {
		returned := map[string]bool{}
		err := in.parts.Jobs.Watch(ctx, jid, patience, func(line client.JobProgress) error {
			for _, t := range line.Targets {
				if !returned[t.ID] && !yield(t, nil) {
					return errEnough
				}
				returned[t.ID] = t.State.Returned()
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(client.Target{}, err)
		}
	}
}

func (in inside) Files(ctx context.Context, backends ...string) (*tree.Tree, error) {
	current, err := in.parts.Revisions.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	files, err := in.parts.Revisions.OfBackends(ctx, current, backends)
	if errors.Is(err, revision.ErrNoBackend) {
		err = apierr.Invalid("%v", err)
	}
	return files, err
}

func (in inside) Fire(ctx context.Context, tag string, data value.Packed) error {
	if tag == "" || len(tag) > endpoint.MaxTag || len(data) > endpoint.MaxEvent {
		return apierr.Invalid("an event needs a tag of 1 to %d bytes, and data of at most %d", endpoint.MaxTag, endpoint.MaxEvent)
	}
	if len(data) == 0 {
		data, _ = value.Pack(&value.Map{}) // an empty map always packs
	}
	return in.parts.Events.Fire(ctx, events.Event{Tag: tag, Time: sitewire.At(time.Now()), Data: data})
}
