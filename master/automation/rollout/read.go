package rollout

import (
	"context"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/master/client"
)

const (
	// keepAlive is the longest that a watcher goes without a line.
	keepAlive = 5 * time.Second
	lineNodes = 64
)

func (s *Store) summary(id string) (r client.Rollout, err error) {
	s.config.Group.View(func(tx *consensus.Tx) { r, err = summaryIn(tx, id) })
	return r, err
}

func summaryIn(tx *consensus.Tx, id string) (client.Rollout, error) {
	h, kept := headers.Get(tx, id)
	if !kept {
		return client.Rollout{}, noSuchRollout(id)
	}
	o, _ := orders.Get(tx, id)
	return present(h, o), nil
}

// withoutArgs keeps lists and streams small.
func withoutArgs(r client.Rollout) client.Rollout {
	if r.PackedArgs = nil; r.Health != nil {
		r.Health = &client.Call{Function: r.Health.Function}
	}
	return r
}

// List gives the rollouts, newest first, without arguments or nodes.
func (s *Store) List() []client.Rollout {
	list := []client.Rollout{}
	s.config.Group.View(func(tx *consensus.Tx) {
		for id, h := range headers.ScanBack(tx, "", "") {
			o, _ := orders.Get(tx, id)
			list = append(list, withoutArgs(present(h, o)))
		}
	})
	return list
}

// Get gives a rollout with its nodes.
func (s *Store) Get(id string) (r client.Rollout, err error) {
	s.config.Group.View(func(tx *consensus.Tx) {
		if r, err = summaryIn(tx, id); err == nil {
			for _, n := range nodes.Scan(tx, id, "") {
				r.Nodes = append(r.Nodes, n.present())
			}
		}
	})
	return r, err
}

// Watch sends a rollout's progress from its beginning to its end.
func (s *Store) Watch(ctx context.Context, id string, send func(client.RolloutProgress) error) error {
	changes, stop := s.changed.Subscribe(id)
	defer stop()
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for told := 0; ; {
		changes.Take()
		line, more, err := s.progress(ctx, id, told)
		if err == nil {
			err = send(line)
		}
		if err != nil || line.Done {
			return err
		}
		if told += len(line.Nodes); more {
			continue
		}
		select {
		case <-changes.C:
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// progress reads on in a rollout's story. A line never ends within the start of a wave.
func (s *Store) progress(ctx context.Context, id string, told int) (line client.RolloutProgress, more bool, err error) {
	s.config.Group.View(func(tx *consensus.Tx) {
		if line.Rollout, err = summaryIn(tx, id); err != nil {
			return
		}
		ended := 0
		for _, n := range story.Scan(tx, id, storyKey(id, told)) {
			if more = ended == lineNodes; more {
				break
			}
			if line.Nodes = append(line.Nodes, n.present()); n.Ended != 0 {
				ended++
			}
		}
	})
	line.Rollout, line.Done = withoutArgs(line.Rollout), !line.Rollout.Ended.IsZero() && !more
	for i, n := range line.Nodes {
		if err == nil && !n.Ended.IsZero() && n.State != client.NotRun {
			line.Nodes[i].Result, err = s.result(ctx, n)
		}
	}
	return line, more, err
}

func (s *Store) result(ctx context.Context, n client.RolloutNode) (*client.Target, error) {
	if n.JID == "" {
		lastSeen := s.config.Fleet.Presence.Find(n.ID).LastSeen.Std()
		return &client.Target{ID: n.ID, Site: n.Site, State: client.Unreachable, Reason: n.Reason, LastSeen: lastSeen}, nil
	}
	t, err := s.config.Jobs.Target(ctx, n.JID, n.ID)
	if client.HasCode(err, client.CodeNotFound) {
		return &client.Target{ID: n.ID, Site: n.Site, State: client.Unknown, Reason: "its job is past retention"}, nil
	}
	return &t, err
}
