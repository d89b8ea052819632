package mine

import (
	"context"
	"fmt"

	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/target"
)

// permitted applies the option mine_get, which maps patterns for ids to patterns
// for functions. Without the option, all is permitted.
func permitted(rules *value.Map, reader string, functions []string) ([]string, error) {
	if rules == nil {
		return functions, nil
	}
	var patterns, allowed []string
	for ids, listed := range rules.All() {
		if applies, err := beginsWithAny([]string{value.Str(ids)}, reader); err != nil {
			return nil, err
		} else if applies {
			patterns = append(patterns, value.Strings(listed)...)
		}
	}
	for _, function := range functions {
		if ok, err := beginsWithAny(patterns, function); err != nil {
			return nil, err
		} else if ok {
			allowed = append(allowed, function)
		}
	}
	return allowed, nil
}

func beginsWithAny(patterns []string, text string) (bool, error) {
	for _, pattern := range patterns {
		var match *pyre.Match
		re, err := pyre.Compile(pattern, 0)
		if err == nil {
			match, err = re.Match(text)
		}
		if err != nil {
			return false, fmt.Errorf("mine_get: %w", err)
		}
		if match != nil {
			return true, nil
		}
	}
	return false, nil
}

// guard applies allow_tgt, by which a node says who may read a value.
type guard struct {
	fleet    Fleet
	reader   string
	verdicts map[string]bool // by packed ACL, as most nodes have the same
}

func (g *guard) allows(ctx context.Context, packed value.Packed) (bool, error) {
	if allowed, known := g.verdicts[string(packed)]; known {
		return allowed, nil
	}
	acl, err := packed.Map()
	if err != nil {
		return false, err
	}
	allowed := true
	if readers, limited := acl.Lookup("allow_tgt"); limited {
		// A faulty target shuts everyone out of that one value.
		m, faulty := target.Compile(readers, acl.Text("allow_tgt_type"), target.Options{Nodegroups: g.fleet.Settings().Nodegroups})
		if allowed = faulty == nil; allowed {
			allowed, err = g.fleet.Matches(ctx, m, g.reader)
		}
	}
	g.verdicts[string(packed)] = allowed
	return allowed, err
}
