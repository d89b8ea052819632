// Package peers serves the requests of nodes that start jobs and call runners, as
// far as Salt's options peer and peer_run allow. Such a job passes the gate as
// any other does, in the name of peer/ID, who has those rights alone.
package peers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/automation/calls"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/leader"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/policy/funcs"
)

// passedStream carries a request from a follower to the leader.
const passedStream = "peers/passed"

// Commands lists those of Salt's requests that are for [Server.Answer].
func Commands() []string { return []string{"minion_pub", "pub_ret", "minion_runner"} }

// Server holds its collaborators, and is safe for concurrent use.
type Server struct {
	Office    *leader.Office
	Gate      *gate.Gate
	Jobs      *jobs.Store
	Calls     *calls.Service
	Revisions *revision.Store
	Log       *slog.Logger
}

// MasterStreams gives the handler that the other masters need.
func (s *Server) MasterStreams() link.Mux {
	return link.Mux{passedStream: s.Office.Serve(func(ctx context.Context, stream *link.Stream) error {
		var request sitewire.NodeRequest
		stream.SetLimit(sitewire.MaxBody)
		if err := stream.Recv(&request); err != nil {
			return err
		}
		return stream.Send(s.answerHere(ctx, request))
	})}
}

// Answer serves a request of a node, whose id the caller has proved, on any master.
func (s *Server) Answer(ctx context.Context, request sitewire.NodeRequest) (answer sitewire.Answer, _ error) {
	if leading, release := s.Office.Hold(ctx); leading != nil {
		defer release()
		return s.answerHere(leading, request), nil
	}
	stream, err := s.Office.Dial(ctx, passedStream)
	if err != nil {
		return answer, err
	}
	stream.SetLimit(sitewire.MaxBody)
	err = stream.Call(ctx, request, &answer)
	return answer, err
}

// answerHere makes every failure a refusal: a node that asked again might start its job twice.
func (s *Server) answerHere(ctx context.Context, request sitewire.NodeRequest) (answer sitewire.Answer) {
	reply, err := s.serve(ctx, request)
	if err == nil {
		answer.Value, err = value.Pack(reply)
	}
	if err != nil {
		s.Log.WarnContext(ctx, "a peer's request was refused", "node", request.ID, "request", request.Command, "reason", err)
		return sitewire.Answer{Refusal: err.Error()}
	}
	return answer
}

func (s *Server) serve(ctx context.Context, request sitewire.NodeRequest) (any, error) {
	load, err := request.Load.Map()
	if err != nil {
		return nil, err
	}
	who := caller.Automation("peer", request.ID)
	if request.Command == "pub_ret" {
		return s.results(ctx, who, value.Str(load.Get("jid")))
	}
	settings, err := s.Revisions.Settings(ctx, s.Revisions.Current())
	if err != nil {
		return nil, err
	}
	option, allowed, start := "peer", entriesFor(settings.Peer, request.ID), s.publish
	if request.Command == "minion_runner" {
		option, allowed, start = "peer_run", entriesFor(settings.PeerRun, request.ID), s.callRunner
	}
	if len(allowed) == 0 {
		return nil, fmt.Errorf("the masters' option %s allows %s nothing", option, request.ID)
	} else if option == "peer_run" {
		allowed = []any{value.MapOf("@runner", allowed)}
	}
	acl, err := access.FromSalt(allowed)
	if err != nil {
		return nil, fmt.Errorf("the masters' option %s: %w", option, err)
	}
	who.Rights = access.Rights{Held: []access.Right{access.Run}, ACL: acl}
	return start(caller.With(ctx, who), request.ID, load)
}

// entriesFor joins the lists whose keys match the start of an id, as Salt does.
func entriesFor(option *value.Map, id string) (entries []any) {
	for pattern, list := range option.All() {
		re, err := pyre.Compile(value.Str(pattern), 0)
		if err != nil {
			continue // the config was checked
		}
		if match, _ := re.Match(id); match != nil {
			items, _ := value.Items(list)
			entries = append(entries, items...)
		}
	}
	return entries
}

// callOf reads the function and its arguments, which are words of a command line.
func callOf(load *value.Map) (call client.Call, err error) {
	words, isList := value.Items(load.Get("arg"))
	if !isList && load.Get("arg") != nil {
		return call, errors.New("arg must be a list")
	}
	args := saltargs.Join(saltargs.ParseInput(words, value.Strings(load.Get("no_parse"))...))
	if call.Function = load.Text("fun"); strings.Contains(call.Function, ",") {
		args = nil
		for _, line := range words {
			args = append(args, value.NewList(saltargs.Join(saltargs.Parse(strings.Fields(value.Str(line))))...))
		}
	}
	call.PackedArgs, err = value.Pack(value.NewList(args...))
	return call, err
}

func (s *Server) publish(ctx context.Context, id string, load *value.Map) (any, error) {
	request := client.JobRequest{Selector: client.Selector{Target: value.Str(load.Get("tgt")), TargetType: cmp.Or(load.Text("tgt_type"), "glob")}}
	var err error
	if request.Call, err = callOf(load); err != nil {
		return nil, err
	}
	switch {
	case strings.Contains(","+request.Function, ",publish."):
		return nil, errors.New("a publish function cannot be published")
	case probesPillar(request.Selector):
		return nil, errors.New("a peer may not target by pillar, since who matches would tell it the values")
	case request.TargetType == "list":
		request.Target = strings.Join(funcs.Words(load.Get("tgt")), ",")
	}
	ready, err := s.Gate.Prepare(ctx, request)
	if err != nil {
		return nil, err
	}
	// Functions such as x509's admit a peer by __pub_id, which the gate lets no request set.
	options := value.MapOf("id", id)
	if returner := load.Text("ret"); returner != "" {
		options.Set("ret", returner[:min(len(returner), gate.MaxFun)])
	}
	ready.Request.Options, _ = value.Pack(options) // text always packs
	job, err := s.Jobs.Submit(ctx, ready)
	if err == nil {
		job, err = s.Jobs.Job(ctx, job.JID)
	}
	return value.MapOf("jid", job.JID, "minions", slices.Sorted(maps.Keys(job.Targets))), err
}

// probesPillar reports whether a selector tries a pattern on pillar. An exact value is allowed, as in Salt.
func probesPillar(on client.Selector) bool {
	compound := on.TargetType == "compound"
	if on.TargetType == "pillar_pcre" || compound && hasMatcher(on.Target, 'J') {
		return true
	}
	return (on.TargetType == "pillar" || compound && hasMatcher(on.Target, 'I')) && !glob.IsLiteral(on.Target)
}

// hasMatcher reports whether a compound target has a word such as I@role:db, perhaps with a delimiter before the @.
func hasMatcher(target string, letter byte) bool {
	return slices.ContainsFunc(strings.Fields(target), func(word string) bool {
		word = strings.TrimLeft(word, "(")
		return strings.Contains(word, "@") && word[0] == letter
	})
}

// results gives what has been returned so far to the node that started a job.
func (s *Server) results(ctx context.Context, who caller.Caller, jid string) (any, error) {
	job, err := s.Jobs.Job(ctx, jid)
	if err != nil || job.User != who.User || job.Origin != who.Origin {
		return nil, fmt.Errorf("this node started no job %.40q", jid)
	}
	results := map[string]any{}
	for id, t := range job.Targets {
		if t.State.Returned() {
			result := value.MapOf("ret", value.Packed(t.PackedReturn))
			if results[id] = result; t.Out != "" {
				result.Set("out", t.Out)
			}
		}
	}
	return results, nil
}

func (s *Server) callRunner(ctx context.Context, _ string, load *value.Map) (any, error) {
	call, err := callOf(load)
	if err != nil {
		return nil, err
	}
	result, err := s.Calls.Run(ctx, client.RunnerRequest{Call: call})
	return value.Packed(result.PackedReturn), err
}
