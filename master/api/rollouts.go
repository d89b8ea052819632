package api

import (
	"net/http"

	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) rolloutRoutes() {
	s.route("POST /rollouts", onLeader, access.Run, "Start a rollout or a patch.", exchange(s.startRollout))
	s.route("GET /rollouts", onLeader, access.Read, "List rollouts, newest first.", answer(func(*http.Request) ([]client.Rollout, error) {
		return s.Rollouts.List(), nil
	}))
	s.route("GET /rollouts/{id}", onLeader, access.Read, "Get a rollout with its nodes.", answer(func(r *http.Request) (client.Rollout, error) {
		found, err := s.Rollouts.Get(r.PathValue("id"))
		return showRollout(r, found), err
	}))
	s.route("GET /rollouts/{id}/watch", onLeader, access.Read, "Stream a rollout's progress.", lines(s.watchRollout))
	s.route("POST /rollouts/{id}/{action}", onLeader, access.Run, "Pause, resume or abort a rollout.", answer(func(r *http.Request) (client.Rollout, error) {
		steered, err := s.Rollouts.Steer(r.Context(), r.PathValue("id"), r.PathValue("action"))
		return showRollout(r, steered), err
	}))
	s.route("GET /drift", onLeader, access.Read, "Report which nodes differ from their states.", answer(func(r *http.Request) (client.DriftReport, error) {
		return s.Drift.Report(r.Context(), caller.Of(r.Context()).Rights.Has(access.Operate))
	}))
	s.route("POST /drift/enforce", onLeader, access.Run, "Apply the states in which nodes differ.", exchange(s.enforce))
}

func (s *Server) startRollout(r *http.Request, request client.RolloutRequest) (client.Rollout, error) {
	err := pack(&request.Call)
	if err == nil && request.Health != nil {
		err = pack(request.Health)
	}
	if err != nil {
		return client.Rollout{}, err
	}
	started, err := s.Rollouts.Start(r.Context(), request)
	return showRollout(r, started), err
}

func (s *Server) enforce(r *http.Request, request client.EnforceRequest) ([]client.Rollout, error) {
	started, err := s.Drift.Enforce(r.Context(), request)
	for i := range started {
		started[i] = showRollout(r, started[i])
	}
	return started, err
}

// maySeeRollout goes by no function, since any may be its health check.
func maySeeRollout(r *http.Request, shown client.Rollout) bool {
	return caller.Of(r.Context()).MaySee(shown.User, "")
}

func showRollout(r *http.Request, shown client.Rollout) client.Rollout {
	for _, call := range []*client.Call{&shown.Call, shown.Health} {
		if call != nil && maySeeRollout(r, shown) {
			show(r, &call.PackedArgs, &call.Args)
		} else if call != nil {
			call.PackedArgs = nil
		}
	}
	showRolloutNodes(r, shown, shown.Nodes)
	return shown
}

func showRolloutNodes(r *http.Request, of client.Rollout, nodes []client.RolloutNode) {
	for i, n := range nodes {
		if !maySeeRollout(r, of) {
			nodes[i].Reason, nodes[i].Result = "", nil // a reason may quote a result
		} else if n.Result != nil {
			show(r, &n.Result.PackedReturn, &n.Result.Return)
		}
	}
}

func (s *Server) watchRollout(r *http.Request, send func(...client.RolloutProgress) error) error {
	return s.Rollouts.Watch(r.Context(), r.PathValue("id"), func(line client.RolloutProgress) error {
		showRolloutNodes(r, line.Rollout, line.Nodes)
		return send(line)
	})
}
