package revision

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/link"
)

const (
	// rescanStream asks the master that has the folders for their revision's id.
	rescanStream = "revision/rescan"
	// rescanPeriod is how soon an edit reaches the relays if nothing asks for it.
	rescanPeriod = time.Minute
	retryPeriod  = time.Second
)

// Streams gives the handlers that the other masters need. They do not check who calls.
func (s *Store) Streams() link.Mux {
	return link.Mux{rescanStream: link.Handle(func(ctx context.Context, _ *x509.Certificate, _ struct{}) (string, error) {
		err := s.rescan(ctx)
		return s.Current().ID, err
	})}
}

type onceKey struct{}

// Once gives a context under which only the first [Store.Refresh] looks for edits.
func Once(ctx context.Context) context.Context {
	return context.WithValue(ctx, onceKey{}, new(sync.Once))
}

// Refresh returns a revision that holds every edit of the folders that ended
// before the call. While their master is away, that is the last one it made.
// With an error it still returns the last good revision.
func (s *Store) Refresh(ctx context.Context) (_ Revision, err error) {
	if once, ok := ctx.Value(onceKey{}).(*sync.Once); ok {
		once.Do(func() { err = s.refresh(ctx) })
	} else {
		err = s.refresh(ctx)
	}
	return s.Current(), err
}

func (s *Store) refresh(ctx context.Context) (err error) {
	switch owner := s.Current().Source(Folders).Master; {
	case owner != "" && owner != s.group.Name() && s.member(owner).Reachable:
		err = s.askOwner(ctx, owner)
	case s.folders != nil:
		err = s.rescan(ctx)
	}
	if err != nil {
		err = fmt.Errorf("rescan the state and pillar folders: %w", err)
	} else if s.supplier != nil {
		err = s.supplier.Catch(ctx)
	}
	return err
}

// member returns a master of the group, or the zero one if it has left.
func (s *Store) member(name string) consensus.Member {
	members := s.group.Members()
	if i := slices.IndexFunc(members, func(m consensus.Member) bool { return m.Name == name }); i >= 0 {
		return members[i]
	}
	return consensus.Member{}
}

func (s *Store) askOwner(ctx context.Context, owner string) error {
	var id string
	stream, err := s.group.Dial(ctx, owner, rescanStream)
	if err == nil {
		err = stream.Call(ctx, struct{}{}, &id)
	}
	if _, ok := errors.AsType[*link.RemoteError](err); ok {
		return fmt.Errorf("on %s: %w", owner, err)
	}
	if err != nil || id == s.Current().ID {
		return ctx.Err() // a master that does not answer is away
	}
	return s.group.Sync(ctx)
}

// rescan waits for a scan that begins after the call.
func (s *Store) rescan(ctx context.Context) error {
	done := make(chan error, 1)
	select {
	case s.rescans <- done:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run scans the folders until ctx ends. One scan answers all who waited for it,
// and none is cut short by a caller that gives up.
func (s *Store) Run(ctx context.Context) error {
	if s.folders != nil {
		defer s.folders.close()
	}
	select {
	case <-s.group.Ready():
	case <-ctx.Done():
	}
	due := time.NewTimer(0)
	defer due.Stop()
	for {
		var waiting []chan error
		select {
		case done := <-s.rescans:
			waiting = s.alsoWaiting(done)
		case <-due.C:
		case <-ctx.Done():
			return nil
		}
		err := s.scan(ctx)
		for _, done := range waiting {
			done <- err
		}
		if due.Reset(rescanPeriod); err != nil {
			due.Reset(retryPeriod)
		}
	}
}

func (s *Store) alsoWaiting(first chan error) []chan error {
	for waiting := []chan error{first}; ; {
		select {
		case done := <-s.rescans:
			waiting = append(waiting, done)
		default:
			return waiting
		}
	}
}

// scan commits what has changed in the folders, or in who has them.
func (s *Store) scan(ctx context.Context) error {
	if !s.caughtUp {
		// The state on disk may lag behind the log, and a scan from an old tree
		// would keep old content for a folder that is missing.
		if err := s.group.Sync(ctx); err != nil {
			return err
		}
		s.caughtUp = true
	}
	var warnings []string
	_, err := s.change(ctx, func(from Revision) (published, folders Source, err error) {
		folders = from.Source(Folders)
		switch taken := folders.Master != "" && folders.Master != s.group.Name() && s.member(folders.Master).Name != ""; {
		case taken && s.folders != nil:
			warnings = []string{fmt.Sprintf("the folders and options of %s are not used, since those of %s are", s.group.Name(), folders.Master)}
		case taken:
		case s.folders != nil:
			folders.Master = s.group.Name()
			warnings, err = s.folders.scan(ctx, &folders)
		default:
			folders.Master = ""
		}
		return from.Source(Published), folders, err
	})
	if err != nil && ctx.Err() == nil {
		warnings = append(warnings, "the state and pillar folders are served as they last were: "+err.Error())
	}
	s.setWarnings(warnings)
	return err
}

func (s *Store) setWarnings(warnings []string) {
	s.mu.Lock()
	before := s.warnings
	s.warnings = warnings
	s.mu.Unlock()
	for _, warning := range warnings {
		if !slices.Contains(before, warning) {
			s.log.Warn(warning)
		}
	}
}

// Warnings says what keeps edits from being served, as far as this master knows.
func (s *Store) Warnings() []string {
	s.mu.Lock()
	warnings, owner := slices.Clone(s.warnings), s.current.Source(Folders).Master
	s.mu.Unlock()
	if owner != "" && !s.member(owner).Reachable {
		warnings = append(warnings, fmt.Sprintf("%s cannot be reached, so its state and pillar folders are served as they last were", owner))
	}
	if s.supplier != nil {
		warnings = append(warnings, s.supplier.Warnings()...)
	}
	return warnings
}
