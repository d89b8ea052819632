// Package waves decides how a rollout spreads. A [Plan] says which nodes start
// next, and a [Course] takes each node through its stages: the job, perhaps a
// reboot, and a health check. The caller keeps the state and runs the jobs.
package waves

import (
	"fmt"
	"time"
)

// Plan is the limits within which a rollout spreads.
type Plan struct {
	Size, Canary, PerSite Size
	// Budget is how many nodes may fail.
	Budget Size
	// Sliding refills each place as it comes free. Otherwise a wave waits for the last.
	Sliding bool
	Wait    time.Duration
}

// State is where a node stands.
type State int

// The states of a node.
const (
	Waiting State = iota
	Running
	Succeeded
	Failed
)

// Node is a node as a plan sees it.
type Node struct {
	ID, Site string
	State    State
	Wave     int
	Ended    time.Time
}

// Decision is what to do now. If it is empty, wait for a node to end.
type Decision struct {
	Start []string
	// Halt says why no node may ever start again.
	Halt string
	// Again is when to ask again, although no node has ended.
	Again time.Time
}

// census counts nodes.
type census struct {
	in        [Failed + 1]int
	site      map[string]int // all of each site
	busy      map[string]int // those of each site that run
	deadBird  string         // a canary that failed
	canaries  int            // that run
	resting   int
	firstFree time.Time
}

func (p Plan) count(nodes []Node, now time.Time) census {
	c := census{site: map[string]int{}, busy: map[string]int{}}
	for _, n := range nodes {
		c.in[n.State]++
		c.site[n.Site]++
		canary := p.Canary.given && n.Wave == 1
		switch {
		case n.State == Running && canary:
			c.canaries++
			fallthrough
		case n.State == Running:
			c.busy[n.Site]++
		case n.State == Failed && canary:
			c.deadBird = n.ID
		}
		// An end that lies far ahead was timed by a clock that has been set back since.
		if free := n.Ended.Add(p.Wait); n.State >= Succeeded && now.Sub(n.Ended).Abs() < p.Wait {
			if c.resting++; c.resting == 1 || free.Before(c.firstFree) {
				c.firstFree = free
			}
		}
	}
	return c
}

// Next decides for nodes that are listed in the order of their turns.
func (p Plan) Next(nodes []Node, now time.Time) Decision {
	c := p.count(nodes, now)
	switch budget := p.Budget.of(len(nodes)); {
	case c.in[Waiting] == 0:
		return Decision{}
	case c.deadBird != "":
		return Decision{Halt: "the canary " + c.deadBird + " failed"}
	case c.in[Failed] > budget:
		return Decision{Halt: fmt.Sprintf("%d failed, and the budget is %d", c.in[Failed], budget)}
	}
	taken := c.in[Running] + c.resting
	free := p.Size.places(len(nodes)) - taken
	switch {
	case c.canaries > 0, !p.Sliding && taken > 0:
		free = 0
	case p.Canary.given && c.in[Waiting] == len(nodes):
		free = p.Canary.places(len(nodes))
	}
	d := Decision{Again: c.firstFree}
	for _, n := range nodes {
		if len(d.Start) >= free {
			break
		}
		if n.State == Waiting && c.busy[n.Site] < p.PerSite.places(c.site[n.Site]) {
			d.Start = append(d.Start, n.ID)
			c.busy[n.Site]++
		}
	}
	return d
}
