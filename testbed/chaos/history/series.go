package history

import "slices"

// Series is a rollout or an orchestration that no failure stops, so each node is
// due one job of each of its parts: the one of a rollout, or the steps in order.
type Series struct {
	Parts, Nodes []string
	Answer       Answer
}

// Part is a job that the masters made for a series: a wave or a step.
type Part struct {
	Name string
	Record
}

func (c *checker) series() {
	handed := map[[2]string]int{}
	for _, run := range c.PartRuns {
		key := [2]string{run.Job, run.Node}
		if handed[key]++; handed[key] == 2 {
			c.fail(AtMostOnce, "%s was handed to %s again at %v", run.Job, run.Node, run.Began)
		}
	}
	for _, s := range c.Series {
		if s.Answer != Accepted && !slices.ContainsFunc(c.Parts, func(p Part) bool { return slices.Contains(s.Parts, p.Name) }) {
			continue
		}
		for _, node := range s.Nodes {
			c.turns(s, node)
		}
	}
}

// turns checks that a node had one job of each part, in order.
func (c *checker) turns(s Series, node string) {
	before := ""
	for _, name := range s.Parts {
		var jids []string
		for _, p := range c.Parts {
			if _, has := p.Targets[node]; has && p.Name == name {
				jids = append(jids, p.JID)
			}
		}
		switch {
		case len(jids) == 0:
			c.fail(NothingLost, "the masters made no job of %s for %s", name, node)
		case len(jids) > 1:
			c.fail(AtMostOnce, "the masters made the jobs %v of %s for %s", jids, name, node)
		case jids[0] <= before:
			c.fail(QueueOrder, "%s (%s) came before the step that it follows", name, jids[0])
		default:
			before = jids[0]
		}
	}
}
