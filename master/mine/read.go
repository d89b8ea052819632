package mine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/target"
)

// catchUpPatience is how long a read waits for a leader. After that, what this
// master holds is the best answer there is.
const catchUpPatience = 2 * time.Second

// ErrTooLarge is no refusal, which a minion would take for an empty mine.
var ErrTooLarge = fmt.Errorf("the mine's answer would be larger than %d MiB; ask about fewer nodes or functions", MaxAnswerBytes>>20)

// Query is the arguments of mine.get.
type Query struct {
	// Reader is the id to which the ACLs apply.
	Reader     string
	Target     any
	TargetType string // "" is glob
	// Function is a name, names with commas between, or a list of names.
	Function any
}

// Get returns the values that the reader may see: by node for one function, and
// by function and then node for several or a list. They stay [value.Packed].
func (s *Store) Get(ctx context.Context, q Query) (*value.Map, error) {
	functions, nested, err := q.functions()
	if err != nil {
		return nil, err
	}
	s.catchUpIfPossible(ctx)
	fleet, err := s.config.Fleet(ctx)
	if err != nil {
		return nil, err
	}
	if functions, err = permitted(fleet.Settings().MineGet, q.Reader, functions); err != nil {
		return nil, err
	}
	m, err := q.matcher(fleet)
	if err != nil {
		return nil, err
	}
	ids, _, err := fleet.Select(ctx, m)
	if err != nil {
		return nil, err
	}
	r := reading{group: s.config.Group, guard: guard{fleet: fleet, reader: q.Reader, verdicts: map[string]bool{}}}
	answer := &value.Map{}
	for _, function := range functions {
		byNode, err := r.read(ctx, ids, function)
		switch {
		case err != nil || !nested:
			return byNode, err
		case byNode.Len() > 0:
			answer.Set(function, byNode)
		}
	}
	return answer, nil
}

func (s *Store) catchUpIfPossible(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, catchUpPatience)
	defer cancel()
	if err := s.catchUp(ctx); err != nil {
		s.config.Log.WarnContext(ctx, "the mine is read as this master last had it", "error", err)
	}
}

func (q Query) functions() (names []string, nested bool, err error) {
	_, isList := value.Items(q.Function)
	if text, isText := q.Function.(string); isText {
		names = strings.Split(text, ",")
	} else if names = value.Strings(q.Function); !isList {
		return nil, false, refusef("fun must be the name of a mine function or a list of names, not %s", value.TypeName(q.Function))
	}
	if len(names) > MaxFunctions {
		return nil, false, refusef("fun names more than %d mine functions", MaxFunctions)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names, isList || len(names) > 1, nil
}

// matcher compares pillar only with whole values. With patterns, a node could
// guess the secrets of another a letter at a time.
func (q Query) matcher(fleet Fleet) (*target.Matcher, error) {
	kind := strings.ToLower(q.TargetType)
	switch kind {
	case "pillar":
		kind = "pillar_exact"
	case "compound":
		kind = "compound_pillar_exact"
	case "pillar_pcre":
		return nil, refusef("the mine matches pillar only exactly; use tgt_type=pillar")
	}
	m, err := target.Compile(q.Target, kind, target.Options{Nodegroups: fleet.Settings().Nodegroups})
	if err != nil {
		return nil, refusef("%v", err)
	}
	return m, nil
}

// reading gathers one answer.
type reading struct {
	group *consensus.Group
	guard
	size int
}

func (r *reading) read(ctx context.Context, ids []string, function string) (*value.Map, error) {
	byNode := &value.Map{}
	for _, id := range ids {
		var e entry
		var found bool
		// A view each, as raft waits for it.
		if r.group.View(func(tx *consensus.Tx) { e, found = entries.Get(tx, keyOf(id, function)) }); !found {
			continue
		}
		if allowed, err := r.allows(ctx, e.ACL); err != nil {
			return nil, err
		} else if !allowed {
			continue
		}
		if r.size += e.Size; r.size > MaxAnswerBytes {
			return nil, ErrTooLarge
		}
		packed, err := e.Value.Value()
		if err != nil {
			return nil, fmt.Errorf("read %s of %s from the mine: %w", function, id, err)
		}
		byNode.Set(id, packed)
	}
	return byNode, context.Cause(ctx)
}

// Dump returns all that some nodes share, by node and function, as they sent it.
// No ACL applies.
func (s *Store) Dump(ctx context.Context, ids []string) (*value.Map, error) {
	s.catchUpIfPossible(ctx)
	byNode, size := value.NewMap(len(ids)), 0
	for _, id := range ids {
		var shared map[string]entry
		s.config.Group.View(func(tx *consensus.Tx) { shared = entriesOf(tx, id) })
		values := value.NewMap(len(shared))
		for _, function := range slices.Sorted(maps.Keys(shared)) {
			if size += shared[function].Size; size > MaxAnswerBytes {
				return nil, ErrTooLarge
			}
			v, err := shared[function].asSent()
			if err != nil {
				return nil, fmt.Errorf("read %s of %s from the mine: %w", function, id, err)
			}
			values.Set(function, v)
		}
		byNode.Set(id, values)
	}
	return byNode, nil
}
