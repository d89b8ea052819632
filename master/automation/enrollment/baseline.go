package enrollment

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
)

const (
	owed consensus.Table[debt] = "enrollments.owed" // by node

	origin           = "enrollment"
	baselineFunction = "state.apply"
	// baselineQueue is how long a baseline waits for its node, or for a window.
	baselineQueue = 7 * 24 * time.Hour
	// gather lets machines that join together share a job.
	gather     = 200 * time.Millisecond
	retryAfter = 5 * time.Second
	jobNodes   = 1000
)

// debt is a baseline that a node has yet to be sent.
type debt struct {
	Enrollment string   `cbor:"1,keyasint"`
	Args       []string `cbor:"2,keyasint,omitempty"`
}

func baselineOf(spec client.EnrollmentSpec) (args []string, has bool) {
	if len(spec.Baseline) > 0 {
		return []string{strings.Join(spec.Baseline, ",")}, true
	}
	return nil, spec.Highstate
}

// batch is the nodes that are owed the same.
type batch struct {
	debt
	ids []string
}

func (s *Service) batches() (batches []batch) {
	s.config.Group.View(func(tx *consensus.Tx) {
		for id, d := range owed.Scan(tx, "", "") {
			i := slices.IndexFunc(batches, func(b batch) bool {
				return b.Enrollment == d.Enrollment && slices.Equal(b.Args, d.Args) && len(b.ids) < jobNodes
			})
			if i < 0 {
				i, batches = len(batches), append(batches, batch{debt: d})
			}
			batches[i].ids = append(batches[i].ids, id)
		}
	})
	return batches
}

// keepApplying sends each node that has joined its baseline.
func (s *Service) keepApplying(ctx context.Context) {
	for {
		joined := s.joined.Next()
		var again <-chan time.Time
		for _, b := range s.batches() {
			if err := s.apply(ctx, b); err != nil && ctx.Err() == nil {
				s.config.Log.Warn("a baseline has to wait", "enrollment", b.Enrollment, "error", err)
				again = time.After(retryAfter)
			}
		}
		select {
		case <-joined:
		case <-again:
		case <-ctx.Done():
		}
		if !wake.Sleep(ctx, gather) {
			return
		}
	}
}

func (s *Service) apply(ctx context.Context, b batch) error {
	args, _ := value.Items(value.From(b.Args))
	packed, err := value.Pack(value.NewList(saltargs.Join(args, value.MapOf("queue", true))...))
	if err != nil {
		return err
	}
	_, err = s.config.Gate.SubmitFor(caller.With(ctx, caller.Automation(origin, b.Enrollment)), client.JobRequest{
		Selector: client.Selector{Target: strings.Join(b.ids, ","), TargetType: "list"},
		Call:     client.Call{Function: baselineFunction, PackedArgs: packed}, QueueSeconds: baselineQueue.Seconds(),
	}, s.settled(b.ids))
	if client.HasCode(err, client.CodeForbidden) || client.HasCode(err, client.CodeInvalid) {
		s.config.Log.Error("a baseline was refused", "enrollment", b.Enrollment, "nodes", len(b.ids), "error", err)
		_, err = s.waive.Submit(ctx, waiving{b.Enrollment, b.ids, err.Error(), s.config.Jobs.Now()})
	}
	return err
}

func applySettled(tx *consensus.Tx, ids []string, _ string) error {
	for _, id := range ids {
		if _, is := owed.Get(tx, id); !is {
			return errors.New(id + " is no longer owed a baseline")
		}
	}
	for _, id := range ids {
		owed.Delete(tx, id)
	}
	return nil
}

// waiving gives up a baseline that the gate will never let through.
type waiving struct {
	Enrollment string        `cbor:"1,keyasint"`
	IDs        []string      `cbor:"2,keyasint"`
	Reason     string        `cbor:"3,keyasint"`
	Time       sitewire.Time `cbor:"4,keyasint"`
}

func (s *Service) applyWaive(tx *consensus.Tx, in waiving) (none struct{}, _ error) {
	for _, id := range in.IDs {
		owed.Delete(tx, id)
	}
	s.config.Events.Append(tx, events.New("brine/enrollment/"+in.Enrollment+"/refused", in.Time, "ids", value.From(in.IDs), "reason", in.Reason))
	return none, nil
}
