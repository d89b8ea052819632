package compile

import (
	"cmp"
	"container/heap"
	"fmt"
	"math"
	"slices"
	"strings"
)

// lastOrder is how far behind every numbered state "order: last" lies.
const lastOrder = 1_000_000

// maxCycleShown is how many links of a cycle are named.
const maxCycleShown = 12

// rank decides which of the steps that are free to run goes first.
type rank struct {
	pulled float64 // the step's own order, or the lower one of a step that waits for it
	own    float64
	label  string
}

// sort puts each step after those that it needs, and otherwise by rank.
func (g *graph) sort() []*Step {
	unordered := g.unorderedAt()
	var free queue
	release := func(s *Step) {
		s.rank = rankOf(s, unordered)
		heap.Push(&free, s)
	}
	for _, s := range g.steps {
		if s.unmet = len(s.Needs); s.unmet == 0 {
			release(s)
		}
	}
	sorted := make([]*Step, 0, len(g.steps))
	for len(free) > 0 {
		s := heap.Pop(&free).(*Step)
		sorted = append(sorted, s)
		for _, waiter := range s.waiters {
			if waiter.Step.unmet--; waiter.Step.unmet == 0 {
				release(waiter.Step)
			}
		}
	}
	if len(sorted) < len(g.steps) {
		g.reportCycle()
	}
	return sorted
}

// unorderedAt is the order of states that have none: behind all that have one.
func (g *graph) unorderedAt() int64 {
	at := int64(1)
	for _, s := range g.steps {
		if order, ok := s.Low.Get("order").(int64); ok && order >= at {
			at = order + 100
		}
	}
	return at
}

// rankOf also leaves the step's order in its low data, as a number.
func rankOf(s *Step, unordered int64) rank {
	order := numericOrder(s.Low.Get("order"), unordered)
	if place, _ := s.Low.Delete("name_order"); place != nil {
		order = asFloat(order) + asFloat(place)/10000
	}
	if whole, ok := order.(int64); ok && whole < 0 {
		order = whole + unordered + lastOrder
	} else if asFloat(order) < 0 {
		order = asFloat(order) + float64(unordered+lastOrder)
	}
	s.Low.Set("order", order)
	r := rank{pulled: asFloat(order), own: asFloat(order), label: s.Module + s.Name + s.Function}
	strongest := Onfail
	for _, waiter := range s.waiters {
		if waiter.Kind < strongest {
			continue
		}
		strongest = waiter.Kind
		if order, ok := waiter.Step.Low.Lookup("order"); ok {
			r.pulled = math.Min(r.pulled, asFloat(numericOrder(order, unordered)))
		}
	}
	return r
}

func numericOrder(order any, unordered int64) any {
	switch order.(type) {
	case int64, float64, bool:
		return order
	}
	switch order {
	case "first":
		return int64(0)
	case "last":
		return unordered + lastOrder
	}
	return unordered
}

func asFloat(number any) float64 {
	switch number := number.(type) {
	case int64:
		return float64(number)
	case float64:
		return number
	}
	if number == true {
		return 1
	}
	return 0
}

// queue is a heap of steps by rank.
type queue []*Step

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(s any)   { *q = append(*q, s.(*Step)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

func (q queue) Less(i, j int) bool {
	a, b := q[i].rank, q[j].rank
	if order := cmp.Or(cmp.Compare(a.pulled, b.pulled), cmp.Compare(a.own, b.own), strings.Compare(a.label, b.label)); order != 0 {
		return order < 0
	}
	return q[i].Tag() < q[j].Tag()
}

// reportCycle names one cycle. Every step that is left needs another that is
// left, so following those from any of them must come round.
func (g *graph) reportCycle() {
	var path []Need // each step, with the kind by which it needs the next
	visited := map[*Step]int{}
	s := g.steps[slices.IndexFunc(g.steps, func(s *Step) bool { return s.unmet > 0 })]
	for {
		if start, again := visited[s]; again {
			path = path[start:]
			break
		}
		next := s.Needs[slices.IndexFunc(s.Needs, func(n Need) bool { return n.Step.unmet > 0 })]
		visited[s], path, s = len(path), append(path, Need{s, next.Kind}), next.Step
	}
	var links []string
	for i, n := range path[:min(len(path), maxCycleShown)] {
		next := path[(i+1)%len(path)].Step
		verb := "has " + n.Kind.String() + " on"
		if !n.Step.Low.Has(n.Kind.String()) {
			verb = "is the prereq of"
		}
		links = append(links, fmt.Sprintf("%s %s %s", n.Step.describe(), verb, next.describe()))
	}
	if more := len(path) - len(links); more > 0 {
		links = append(links, fmt.Sprintf("and %d more", more))
	}
	g.problems.add(s.placeOf(path[0].Kind.String()), "Recursive requisites were found: %s", strings.Join(links, "; "))
}

func (c *Chunk) describe() string {
	if c.Name != c.ID {
		return fmt.Sprintf("'%s: %s' (%s, in SLS %s)", c.Module, c.ID, c.Name, c.SLS)
	}
	return fmt.Sprintf("'%s: %s' (in SLS %s)", c.Module, c.ID, c.SLS)
}
