// Package history is what happened in a run under faults, and the judge of it.
//
// A [History] sets what the masters recorded beside what the nodes really did.
// [History.Check] reads it against the promises in docs/reference/promises.md. Every time
// in it counts from the start of the run.
package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/brinemesh/brine/master/client"
)

// History is one run, read after every fault was mended and the cluster had time to settle.
type History struct {
	// Sites gives the site of each relay and node.
	Sites map[string]string
	// StartDelay is how long a node may take to begin a job that it was handed.
	StartDelay time.Duration
	// End is when the masters' records were read.
	End time.Duration

	Window  Window
	Faults  []Fault
	Jobs    []Job
	Runs    []Run
	Events  []Event
	Probes  []Probe
	SignIns []SignIn
	Spools  []Spool
	Deeds   []Deed
	Slots   Slots
	// Series are the rollouts and orchestrations, Parts their jobs, and PartRuns the hand-overs of those.
	Series   []Series
	Parts    []Part
	PartRuns []Run
	// SiteSchedules are those that relays run under a grant.
	SiteSchedules []SiteSchedule
	// Leaks describes whatever a relay got, or got recorded, for another site's node.
	Leaks []string
	// Troubles describes processes that stopped by themselves, and what never settled.
	Troubles []string
}

// Kind is a kind of fault.
type Kind string

// Faults of masters and relays.
const (
	Kill      Kind = "kill"
	PowerLoss Kind = "power-loss"
	Blackout  Kind = "blackout" // every master loses power at once
	Pause     Kind = "pause"
	Isolate   Kind = "isolate"
	Deafen    Kind = "deafen"  // it can send, but not receive
	Mute      Kind = "mute"    // it can receive, but not send
	Cut       Kind = "cut"     // from one peer
	OneWay    Kind = "one-way" // what it sends to one peer is dropped
	Lossy     Kind = "lossy"
	FullDisk  Kind = "full-disk"
	Damage    Kind = "damage" // to a file, while it is down
	ClockStep Kind = "clock-step"
	Trespass  Kind = "trespass" // a relay speaks for another site's node
	// LostSpool is what an operator makes of a spool that is refused as damaged.
	LostSpool Kind = "lost-spool"
)

// Faults of nodes, and what operators do meanwhile.
const (
	Leave     Kind = "leave"
	Reboot    Kind = "reboot"
	Move      Kind = "move"  // to a sibling relay
	Flood     Kind = "flood" // of events
	Publish   Kind = "publish"
	DeleteKey Kind = "delete-key" // of a node that is not in the run
)

// Fault is one fault as it was struck.
type Fault struct {
	Kind     Kind
	Who      string
	From, To time.Duration
}

// Answer is what the masters said to a request for a job.
type Answer string

// A request that was refused must have had no effect. An uncertain one may have.
const (
	Accepted  Answer = "accepted"
	Refused   Answer = "refused"
	Uncertain Answer = "uncertain"
)

// Job is one request. Its name is in its arguments, so that it can be traced without an id.
type Job struct {
	Name  string
	Nodes []string
	// Queue is how long it waits for nodes that are away.
	Queue           time.Duration
	Asked, Answered time.Duration
	Answer          Answer
	// Withdrawn is set if its cancellation was asked for.
	Withdrawn bool
	// Change is set if windows apply to it, and Red if it also needs a second person.
	Change, Red bool
	Approvals   []Approval
	// Last marks the job that is sent once all has settled.
	Last bool
	// Glimpse is its targets as they were read once, in the midst of the faults.
	Glimpse map[string]Outcome
	// Records is what the masters hold under its name.
	Records []Record
}

// lifetime is how long after its acceptance, or its approval, the job may be handed over.
func (j Job) lifetime() time.Duration { return cmp.Or(j.Queue, time.Minute) }

// Record is a job as the masters have it.
type Record struct {
	JID     string
	Targets map[string]Outcome
}

// Outcome is where a target stands.
type Outcome struct {
	State          client.State
	Reason, Return string
}

// Run is one hand-over, as the node tells it.
type Run struct {
	Job, Node string
	// Ended is when it returned, or when the node was rebooted under it.
	Began, Ended time.Duration
	// Return is empty unless it ran to its end.
	Return string
	// Acknowledged is set if a relay said that it had the result, and Kept if the node still has it.
	Acknowledged, Kept bool
}

// Event is one that a node fired.
type Event struct {
	Tag, Node string
	// Acknowledged is set if a relay took it, and did not count it as shed.
	Acknowledged bool
	// Recorded is how often the event log has it.
	Recorded int
}

// Probe is a node's request for its pillar and a file.
type Probe struct {
	Node string
	At   time.Duration
	// Breaking is set if it was made so that the render fails.
	Breaking bool
	// Alone is set if the relay was cut off throughout, and Linked if it had a master throughout.
	Alone, Linked bool
	// Last marks one that was made after all had settled, and the site was then cut off anew.
	Last bool

	// SignedIn is false if the node had long had a running relay, and was not let in.
	SignedIn bool
	// Owner is the node that the pillar was rendered for, and Broken says that it held errors.
	Owner  string
	Broken bool
	// PillarError and FileError say why either was not served; Garbled, that the file was wrong.
	PillarError, FileError string
	Garbled                bool
}

// SignIn is a node's sign-in after its first.
type SignIn struct {
	Node string
	// Before is when it last signed in.
	Before, At time.Duration
}

// Spool is the most that a relay's spool was seen to hold, and the most that it may.
type Spool struct {
	Relay       string
	Peak, Limit int64
}

// Summary says how much happened, since a run in which nothing does breaks no promise.
func (h *History) Summary() string {
	states, alone := map[client.State]int{}, 0
	for _, job := range h.Jobs {
		for _, record := range job.Records {
			for _, outcome := range record.Targets {
				states[outcome.State]++
			}
		}
	}
	for _, p := range h.Probes {
		if p.Alone || p.Last {
			alone++
		}
	}
	return fmt.Sprintf("%v, %d faults, %d jobs, %d waves and steps, %d hand-overs, %d events, %d probes (%d while cut off), %d reactions, %d slots, targets %v",
		h.End.Round(time.Second), len(h.Faults), len(h.Jobs), len(h.Parts), len(h.Runs), len(h.Events), len(h.Probes), alone, len(h.Deeds)-len(h.Slots.Run), len(h.Slots.Run), states)
}

// struck reports whether a fault of one of the kinds, which lasted until since
// or later, hit the node or a relay of its site.
func (h *History) struck(node string, since time.Duration, kinds ...Kind) bool {
	return slices.ContainsFunc(h.Faults, func(f Fault) bool {
		return f.To >= since && slices.Contains(kinds, f.Kind) && h.touches(f, node)
	})
}

// mastersMisled reports whether a master's clock had been stepped by then. Jobs
// expire by the leader's, and a relay that is cut off keeps to the last that it heard.
func (h *History) mastersMisled(by time.Duration) bool {
	return slices.ContainsFunc(h.Faults, func(f Fault) bool { return f.Kind == ClockStep && h.Sites[f.Who] == "" && f.From <= by })
}

func (h *History) touches(f Fault, node string) bool {
	if f.Kind == Leave || f.Kind == Reboot || f.Kind == Move {
		return f.Who == node
	}
	return h.Sites[f.Who] == h.Sites[node]
}
