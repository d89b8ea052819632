package builtin

import (
	"cmp"
	"errors"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/target"
)

type targetArgs struct {
	Target any `arg:"tgt,required" help:"Expression to match."`
}

type matchIDArgs struct {
	targetArgs
	ID string `arg:"minion_id" help:"Id to match instead of this node's."`
}

type matchDataArgs struct {
	targetArgs
	Delimiter string `arg:"delimiter" default:":" help:"Separates the steps of the expression."`
}

type matchKindArgs struct {
	Kind string `arg:"tgt_type" default:"compound" help:"Kind of the expressions."`
	ID   string `arg:"minion_id" help:"Id to match instead of this node's."`
}

type matchMergeArgs struct {
	matchKindArgs
	Merge      *value.Map `arg:"merge" help:"Dict to merge over the choice."`
	MergeLists bool       `arg:"merge_lists" help:"Join lists when merging."`
}

type matchFilterArgs struct {
	Lookup *value.Map `arg:"lookup,required" help:"Choices, keyed by expressions."`
	matchMergeArgs
	Default any `arg:"default" default:"default" help:"Key of the choice to take if none matches."`
}

type matchSearchArgs struct {
	Lookup *value.Map `arg:"lookup,required" help:"Lists of expressions, by name."`
	matchKindArgs
}

type ifelseArgs struct {
	Args []any `arg:"args,rest" help:"Expressions and values in turn, then the value for no match."`
	matchMergeArgs
}

func matchFuncs() []*funcs.Func {
	byID := func(kind, what string) *funcs.Func {
		return funcs.Define("match."+kind, "Tell whether the node matches "+what+".", func(c *funcs.Call, a matchIDArgs) (any, error) {
			return matches(c, a.Target, kind, a.ID, ""), nil
		})
	}
	byData := func(kind, what string) *funcs.Func {
		return funcs.Define("match."+kind, "Tell whether "+what+".", func(c *funcs.Call, a matchDataArgs) (any, error) {
			return matches(c, a.Target, kind, "", a.Delimiter), nil
		})
	}
	return []*funcs.Func{
		byID("glob", "a glob of ids"), byID("pcre", "a regular expression for ids"),
		byID("list", "a list of ids"), byID("compound", "a compound expression"),
		byData("grain", "a grain matches a glob"), byData("grain_pcre", "a grain matches a regular expression"),
		byData("pillar", "a pillar value matches a glob"), byData("pillar_pcre", "a pillar value matches a regular expression"),
		funcs.Define("match.ipcidr", "Tell whether the node has an address, or one in a network.", func(c *funcs.Call, a targetArgs) (any, error) {
			return matches(c, a.Target, "ipcidr", "", ""), nil
		}),
		funcs.Define("match.filter_by", "Return the first choice whose key matches the node.", matchFilter),
		funcs.Define("match.search_by", "List the names that have an expression matching the node, or return None.", matchSearch),
		funcs.Define("match.ifelse", "Return the value after the first expression that matches the node.", ifelse),
	}
}

// matches logs a faulty expression and takes it as no match, as Salt does.
func matches(c *funcs.Call, expr any, kind, id, delimiter string) bool {
	matcher, err := target.Compile(expr, kind, target.Options{Nodegroups: c.Opts.Map("nodegroups"), Delimiter: delimiter, Lenient: true})
	var ok bool
	if err == nil {
		ok, err = matcher.Match(target.Facts{Name: cmp.Or(id, c.ID), GrainData: c.Grains, PillarData: c.Pillar})
	}
	if err != nil {
		c.Logger().Error("Cannot match", "target", value.Str(expr), "error", err)
	}
	return ok
}

func matchFilter(c *funcs.Call, a matchFilterArgs) (any, error) {
	for expr, choice := range a.Lookup.All() {
		if matches(c, expr, a.Kind, a.ID, "") {
			return mergeOver(choice, a.Merge, a.MergeLists)
		}
	}
	return lookupOr(a.Lookup, a.Default, nil), nil
}

func matchSearch(c *funcs.Call, a matchSearchArgs) (any, error) {
	var names []any
	for name, list := range a.Lookup.All() {
		for _, expr := range value.Strings(list) {
			if matches(c, expr, a.Kind, a.ID, "") {
				names = append(names, name)
			}
		}
	}
	if names == nil {
		return nil, nil
	}
	return names, nil
}

func ifelse(c *funcs.Call, a ifelseArgs) (any, error) {
	if len(a.Args)%2 == 0 {
		return nil, errors.New("ifelse must have an odd number of arguments")
	}
	for args := a.Args; len(args) > 1; args = args[2:] {
		if holds, isBool := args[0].(bool); holds || !isBool && matches(c, args[0], a.Kind, a.ID, "") {
			return mergeOver(args[1], a.Merge, a.MergeLists)
		}
	}
	return a.Args[len(a.Args)-1], nil
}
