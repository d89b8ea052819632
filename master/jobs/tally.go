package jobs

import (
	"maps"

	"github.com/brinemesh/brine/internal/sitewire"
)

// Tally is the work that this master has seen since it started, and what is open now.
type Tally struct {
	Jobs        int64
	Ended       map[sitewire.State]int64 // targets; one that a late result corrects counts twice
	OpenJobs    int
	OpenTargets map[sitewire.State]int
}

func (t *Tally) add(j *edited) {
	if j.before.JID == "" {
		t.Jobs++
	}
	if t.Ended == nil {
		t.Ended = map[sitewire.State]int64{}
	}
	for _, now := range j.changes {
		if !now.State.Open() {
			t.Ended[now.State]++
		}
	}
}

// Tally counts jobs and targets.
func (s *Store) Tally() Tally {
	o := &s.open
	o.mu.RLock()
	defer o.mu.RUnlock()
	t := Tally{Jobs: o.seen.Jobs, Ended: maps.Clone(o.seen.Ended), OpenJobs: len(o.jobs), OpenTargets: map[sitewire.State]int{}}
	for _, job := range o.jobs {
		for _, target := range job.targets {
			t.OpenTargets[target.shown()]++
		}
	}
	return t
}
