package preflight

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/saltconf"
)

// How a node's pillar turned out.
const (
	Same       = "same"
	Different  = "different"
	Failed     = "failed"
	SaltFailed = "failed-in-salt" // Brine rendered it, and has nothing to compare it with
	Rendered   = "rendered"       // no Salt is installed
	NoGrains   = "no-grains"
)

// Report is the outcome of a check.
type Report struct {
	Ready   bool               `json:"ready"`
	Options []saltconf.Verdict `json:"options"`
	// Problems are those of keys, plugins, sources and automation.
	Problems []string `json:"problems"`
	// Salt is the Python of the Salt that pillar was compared with, if any.
	Salt  string `json:"salt,omitempty"`
	Nodes []Node `json:"nodes"`
}

// Node is what became of one minion's pillar.
type Node struct {
	ID      string   `json:"id"`
	Pillar  string   `json:"pillar"`
	Details []string `json:"details,omitempty"`
}

func (r *Report) conclude() {
	r.Ready = len(r.Problems) == 0 &&
		!slices.ContainsFunc(r.Options, func(v saltconf.Verdict) bool { return v.Class == saltconf.Blocking }) &&
		!slices.ContainsFunc(r.Nodes, func(n Node) bool { return n.Pillar == Different || n.Pillar == Failed })
}

// Print writes the report for people.
func (r *Report) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Options: %d set\n", len(r.Options))
	for _, v := range r.Options {
		class := v.Class
		if class == saltconf.Blocking {
			class = strings.ToUpper(class)
		}
		fmt.Fprintf(table, "  %s\t%s\t%s:%d\t%s\n", class, remote.Word(v.Option), v.File, v.Line, remote.Word(v.Note))
	}
	counts := map[string]int{}
	for _, n := range r.Nodes {
		counts[n.Pillar]++
	}
	fmt.Fprintf(table, "\nPillar of %d minions, compared with %s\n", len(r.Nodes), cmp.Or(r.Salt, "nothing: no Salt was found, and brine_python names none"))
	for _, outcome := range []string{Same, Rendered} {
		if counts[outcome] > 0 {
			fmt.Fprintf(table, "  %s\t%d minions\n", outcome, counts[outcome])
		}
	}
	for _, n := range r.Nodes {
		if n.Pillar != Same && n.Pillar != Rendered {
			fmt.Fprintf(table, "  %s\t%s\t%s\n", n.Pillar, remote.Word(n.ID), remote.Word(strings.Join(n.Details, "; ")))
		}
	}
	if n := counts[NoGrains]; n > 0 {
		fmt.Fprintf(table, "\nThe pillar of %d minions was not checked. To check it, run `salt '*' saltutil.refresh_pillar` under salt-master first.\n", n)
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(table, "\nProblem: %s\n", remote.Word(problem))
	}
	if r.Ready {
		fmt.Fprintln(table, "\nBrine can take over. Stop salt-master, and run `brine salt-master`.")
	}
	return table.Flush()
}
