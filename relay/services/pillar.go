package services

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/merge"
	"github.com/brinemesh/brine/relay/spool"
	"github.com/brinemesh/brine/relay/uplink"
)

const (
	rendersAtOnce = 8
	// asksAtOnce keeps stalled renders from taking all of the uplink's calls, which files and sign-ins need too.
	asksAtOnce  = uplink.CallsAtOnce / 2
	meetTimeout = time.Minute
	// maxAnswers is how many of the masters' answers of one kind are kept for a node.
	maxAnswers = 64
)

// answers holds the masters' last good answers, by node and question.
type answers struct{ spool.Table[sitewire.Body] }

var lastPillars = answers{"pillars"} // the question is the pillarenv

func (a answers) get(s *Services, id, question string) (value.Packed, bool) {
	body, ok := a.Get(s.Spool, id+"/"+question)
	answer, err := body.Value()
	return answer, ok && err == nil && len(answer) > 0
}

func (a answers) questions(s *Services, id string) (questions []string) {
	a.Scan(s.Spool, id+"/", func(key string, _ sitewire.Body) bool {
		questions = append(questions, key[len(id)+1:])
		return true
	})
	return questions
}

// keep stores an answer. If the spool has no room it keeps only the question,
// since no answer is better than one known to be old, and reports that.
func (a answers) keep(s *Services, id, question string, answer value.Packed) (dropped bool) {
	if s.Embedded || len(question) > endpoint.MaxTag {
		return false
	}
	if old, ok := a.get(s, id, question); ok && bytes.Equal(old, answer) {
		return false
	}
	if asked := a.questions(s, id); len(asked) >= maxAnswers && !slices.Contains(asked, question) {
		return false
	}
	var (
		body   sitewire.Body
		change spool.Change
	)
	if dropped = s.Spool.Admit(spool.Work) != nil; !dropped {
		body = sitewire.BodyOf(answer)
	}
	a.Put(&change, id+"/"+question, body)
	s.Spool.Commit(&change)
	return dropped
}

// Forget drops what is kept for nodes whose keys are gone.
func (s *Services) Forget(ids []string) {
	var change spool.Change
	for _, id := range ids {
		for _, a := range []answers{lastPillars, lastMines, lastTops} {
			for _, question := range a.questions(s, id) {
				a.Delete(&change, id+"/"+question)
			}
		}
	}
	if !change.Empty() {
		s.Spool.Commit(&change)
	}
}

// Pillar implements [endpoint.Site].
func (s *Services) Pillar(ctx context.Context, id string, request endpoint.PillarRequest) (value.Packed, error) {
	override, err := request.Override.Map()
	if err != nil {
		return nil, fmt.Errorf("%w: pillar_override: %w", endpoint.ErrRefused, err)
	}
	pinned, _ := s.Dispatcher.Pinned(id)
	answer, err := s.render(ctx, sitewire.PillarRequest{ID: id, Request: request, Revision: pinned.ID}, override.Len() == 0)
	if !errors.Is(err, uplink.ErrDown) {
		return answer.Value, err
	}
	pillar, ok := lastPillars.get(s, id, request.PillarEnv)
	if !ok {
		return nil, fmt.Errorf("%w, and the relay has no earlier pillar for %s", err, id)
	}
	if override.Len() == 0 {
		return pillar, nil
	}
	merged, err := pillar.Map()
	if err != nil {
		return nil, err
	}
	merge.Update(merged, override, false)
	return value.Pack(merged)
}

func (s *Services) render(ctx context.Context, request sitewire.PillarRequest, keep bool) (sitewire.Answer, error) {
	if err := s.pillarTurns.Acquire(ctx, 1); err != nil {
		return sitewire.Answer{}, err
	}
	defer s.pillarTurns.Release(1)
	answer, err := s.ask(ctx, sitewire.PillarCall, request)
	if err == nil && keep && !answer.Broken && lastPillars.keep(s, request.ID, request.Request.PillarEnv, answer.Value) {
		s.updateRevisions(func(r *revisions) { r.Dropped++ })
	}
	return answer, err
}

func (s *Services) ask(ctx context.Context, call string, request any) (answer sitewire.Answer, err error) {
	if err = s.Uplink.Call(ctx, call, request, &answer); err == nil && answer.Refusal != "" {
		err = fmt.Errorf("%w: %s", endpoint.ErrRefused, answer.Refusal)
	}
	return answer, err
}

// refreshPillars renders each node's pillar anew, from its last grains.
func (s *Services) refreshPillars(ctx context.Context, revision string) (sitewire.BadPillars, error) {
	broken := wake.NewSet()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(rendersAtOnce)
	for _, id := range s.Roster.Accepted() {
		envs := lastPillars.questions(s, id)
		if len(envs) == 0 {
			envs = []string{""}
		}
		for _, env := range envs {
			group.Go(func() error {
				request := sitewire.PillarRequest{ID: id, Request: endpoint.PillarRequest{PillarEnv: env}, Revision: revision}
				answer, err := s.render(ctx, request, true)
				if answer.Broken {
					broken.Add(id)
				}
				if !errors.Is(err, endpoint.ErrRefused) {
					return err
				}
				return nil // the masters have no grains for it yet
			})
		}
	}
	err := group.Wait()
	if ids := broken.Take(); len(ids) > 0 {
		return sitewire.BadPillars{Count: len(ids), Node: slices.Min(ids)}, err
	}
	return sitewire.BadPillars{}, err
}

// Introduce takes the ids of nodes whose grains the masters lack. Minions send
// theirs when they start, which those taken over from a salt-master do not.
func (s *Services) Introduce(ids []string) {
	if len(ids) > 0 {
		s.strangers.Add(ids...)
	}
}

func (s *Services) meetStrangers(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(4 * rendersAtOnce)
	for ctx.Err() == nil {
		for _, id := range s.strangers.Take() {
			group.Go(func() error { s.meet(ctx, id); return nil })
		}
		select {
		case <-s.strangers.C:
		case <-ctx.Done():
		}
	}
	_ = group.Wait() // meet logs its own errors
}

func (s *Services) meet(ctx context.Context, id string) {
	node := s.Roster.Find(id).Node
	if node == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, meetTimeout)
	defer cancel()
	grains, err := node.Grains(ctx)
	if err == nil {
		_, err = s.Pillar(ctx, id, endpoint.PillarRequest{Grains: grains})
	}
	if err != nil {
		s.Log.Debug("cannot learn a node's grains", "node", id, "error", err)
	}
}
