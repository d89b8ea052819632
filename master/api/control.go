package api

import (
	"context"
	"net/http"

	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) controlRoutes() {
	s.route("POST /jobs/judge", onLeader, access.Run, "Tell what the gate would do with a job, and send nothing.", exchange(s.judge))
	s.route("POST /jobs/{jid}/approve", onLeader, access.Run, "Approve another user's job or rollout.", decision(s.Gate.Approve))
	s.route("POST /jobs/{jid}/reject", onLeader, access.Run, "Reject a job or a rollout that awaits approval.", decision(s.Gate.Reject))
	s.route("GET /approvals", onLeader, access.Read, "List what awaits approval, oldest first.", answer(func(r *http.Request) ([]client.Approval, error) {
		list := s.Jobs.Waiting()
		for i := range list {
			list[i] = s.showApproval(r, list[i])
		}
		return list, nil
	}))
	s.route("GET /approvals/{id}", onLeader, access.Read, "Get an approval with its nodes.", answer(func(r *http.Request) (client.Approval, error) {
		approval, err := s.Jobs.Approval(r.Context(), r.PathValue("id"))
		return s.showApproval(r, approval), err
	}))
	s.route("GET /locks", onLeader, access.Read, "List the locks, and the sites that have yet to confirm each.", answer(func(r *http.Request) ([]client.Lock, error) {
		return s.Control.Locks(r.Context()), nil
	}))
}

func (s *Server) judge(r *http.Request, request client.JobRequest) (client.Verdict, error) {
	if err := pack(&request.Call); err != nil {
		return client.Verdict{}, err
	}
	return s.Gate.Judge(r.Context(), request)
}

func decision(decide func(ctx context.Context, id, reason string) (client.Approval, error)) handler {
	return exchange(func(r *http.Request, in client.DecisionRequest) (client.Approval, error) {
		approval, err := decide(r.Context(), r.PathValue("jid"), in.Reason)
		return showCalls(r, approval), err
	})
}

// showApproval leaves out the arguments, which can hold secrets, unless the caller could decide on them or has given them.
func (s *Server) showApproval(r *http.Request, a client.Approval) client.Approval {
	ctx := r.Context()
	if caller.Of(ctx).MaySee(a.User, "") {
		return showCalls(r, a)
	}
	if full, err := s.Jobs.Approval(ctx, a.ID); err == nil && s.Gate.CouldRun(ctx, full) == nil {
		return showCalls(r, a)
	}
	for i := range a.Calls {
		a.Calls[i].PackedArgs = nil
	}
	a.Findings = nil
	return a
}

func showCalls(r *http.Request, a client.Approval) client.Approval {
	for i := range a.Calls {
		show(r, &a.Calls[i].PackedArgs, &a.Calls[i].Args)
	}
	return a
}
