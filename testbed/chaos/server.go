//go:build linux

package chaos

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/relay/spool"
	"github.com/brinemesh/brine/testbed/chaos/history"
	"github.com/brinemesh/brine/testbed/disk"
)

type state int

const (
	running state = iota
	crashed       // or about to, and its disk with it
	waiting       // to be started
	ruined        // a master that refuses its damaged folder
)

// server is a master or a relay, and its disk.
type server struct {
	name    string
	disk    *disk.Disk
	state   state
	changed time.Duration // when state last did
	full    int           // how many faults fill its disk
	ballast bool
	damaged bool
}

func (s *server) dir() string { return filepath.Join(s.disk.Path(), "data") }

func (r *run) enter(s *server, next state) { s.state, s.changed = next, r.now() }

// crash ends a server, unless it is down already.
func (r *run) crash(s *server, f fault) (mend func()) {
	if r.watch(s); s.state != running {
		return nil
	}
	off := s.disk.Stop
	if f.kind == history.PowerLoss || f.kind == history.Blackout {
		off = s.disk.CutPower
	}
	r.enter(s, crashed)
	reap := r.fleet.crash(s.name, f, func() {
		if err := off(); err != nil {
			r.Error(err)
		}
	})
	return func() {
		reap()
		r.must(s.disk.Restart())
		if f.kind == history.Damage {
			r.must(r.damage(s, rand.New(rand.NewPCG(f.draw, 0))))
		}
		r.enter(s, waiting)
		r.revive(s)
	}
}

// watch notices a server that has stopped by itself.
func (r *run) watch(s *server) {
	if s.state != running {
		return
	}
	if err := r.fleet.exited(s.name); err != nil {
		r.enter(s, waiting)
		r.stopped(s, err)
	}
}

// revive does what a supervisor would, and fills or frees the disk.
func (r *run) revive(s *server) {
	if r.watch(s); s.state == crashed {
		return
	}
	if s.full > 0 {
		r.must(s.disk.Fill())
	} else if s.ballast {
		r.must(s.disk.Free())
	}
	if s.ballast = s.full > 0; s.state != waiting {
		return
	}
	if err := r.fleet.start(s.name); err == nil {
		r.enter(s, running)
	} else if r.stopped(s, err) {
		r.revive(s)
	}
}

// stopped does what an operator would about a server that will not run, and
// reports whether that is worth another start at once.
func (r *run) stopped(s *server, cause error) (cured bool) {
	r.Logf("%v: %s stopped: %v", r.now(), s.name, cause)
	switch {
	case s.damaged && errors.Is(cause, spool.ErrDamaged):
		r.must(os.Remove(filepath.Join(s.dir(), "spool.db")))
		r.note(func(h *history.History) {
			h.Faults = append(h.Faults, history.Fault{Kind: history.LostSpool, Who: s.name, From: r.now(), To: r.now()})
		})
		s.damaged = false
		return true
	case s.damaged && slices.Contains(r.masters, s.name) && strings.Contains(cause.Error(), "is damaged"):
		r.enter(s, ruined)
	case s.ballast && strings.Contains(cause.Error(), "no space left"):
	default:
		r.trouble("%s stopped at %v: %v", s.name, r.now(), cause)
	}
	return false
}

func (r *run) tend() {
	for _, name := range r.serverNames() {
		r.revive(r.servers[name])
	}
	r.fleet.tend()
}

// fill keeps a disk full, as a runaway log would.
func (r *run) fill(s *server) (mend func()) {
	s.full++
	r.revive(s)
	return func() {
		s.full--
		r.revive(s)
	}
}

// damage cuts one of a server's files short, or overwrites a sector of it.
func (r *run) damage(s *server, random *rand.Rand) error {
	const sector, page = 512, 4096
	pattern := pick(random, "spool.db", "spool.db", "files/*")
	if slices.Contains(r.masters, s.name) {
		pattern = pick(random, "raft/*.db", "blobs/*")
	}
	paths, err := filepath.Glob(filepath.Join(s.dir(), pattern))
	if err != nil || len(paths) == 0 {
		return err
	}
	path := pick(random, paths...)
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	s.damaged = true
	used := max(1, len(strings.TrimRight(string(data), "\x00")))
	if pattern == "raft/*.db" {
		used = 2 * page // its single values have no checksums, so only the headers are harmed
	}
	if random.IntN(4) == 0 {
		length := 1 + random.IntN(used)
		r.Logf("%v: %s of %s is cut to %d bytes", r.now(), filepath.Base(path), s.name, length)
		return os.Truncate(path, int64(length))
	}
	at := random.IntN(used)/page*page + pick(random, 0, 0, sector*random.IntN(page/sector))
	r.Logf("%v: %s of %s is overwritten at %d", r.now(), filepath.Base(path), s.name, at)
	noise := make([]byte, sector)
	for i := range noise {
		noise[i] = byte(random.Uint32())
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(noise, int64(at))
	return errors.Join(err, f.Close())
}
