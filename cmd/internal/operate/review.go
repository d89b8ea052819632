package operate

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/master/client"
)

// shownNames is how many nodes or files a line names without --json.
const shownNames = 8

func gitReview() *cobra.Command {
	var brief bool
	c := onMaster(&cobra.Command{
		Use:   "review PROJECT",
		Short: "Show what publishing the synced commit would do",
		Long: "Show the new, changed and removed states with their risk, what is skipped and why, and how each node's\n" +
			"highstate would differ. No node is asked, and what comes from pillar is masked.",
		Example: "  brine git review infra\n  brine git review infra --json | jq .nodes.affected",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		review, err := s.master.ReviewGitProject(ctx, args[0])
		if err != nil {
			return err
		}
		return s.show(review, func(p *page) { reviewPage{p, brief}.describe(review) })
	})
	c.Flags().BoolVar(&brief, "brief", false, "Leave out the diffs.")
	return c
}

type reviewPage struct {
	*page
	brief bool
}

func (p reviewPage) describe(r client.Review) {
	p.row("Synced:", describeCommit(&r.Commit))
	p.row("Published:", describeCommit(r.Published))
	p.summarise(r)
	for _, state := range r.States {
		p.diff("", state.Diff, true)
	}
	for _, file := range r.Files {
		p.diff("", file.Diff, true)
	}
	if p.row(); len(r.States)+len(r.Files) == 0 {
		p.row("Publishing would change nothing that nodes are served.")
		return
	}
	p.describeNodes(r.Nodes)
	p.row()
	p.row(fmt.Sprintf("To serve this: brine git publish %s --commit %s", r.Project, shortID(&r.Commit)))
}

func (p reviewPage) summarise(r client.Review) {
	if len(r.States)+len(r.Files) > 0 {
		p.row()
		p.row("CHANGE", "RISK", "NAME")
	}
	for _, state := range r.States {
		p.row(state.Change, state.Risk, state.Name+through(state.Uses))
		for _, f := range state.Findings {
			p.row("", "", fmt.Sprintf("  %s:%d: %s", f.File, f.Line, f.Reason))
		}
		if state.Problem != "" {
			p.row("", "", "  "+state.Problem)
		}
	}
	for _, file := range r.Files {
		p.row(file.Change, "-", file.File)
	}
	if len(r.Skipped) > 0 {
		p.row()
		p.row("SKIPPED", "WHY")
	}
	for _, skipped := range r.Skipped {
		p.row(skipped.Name, skipped.Reason)
	}
	if len(r.Clashes) > 0 {
		p.row()
		p.row("CLASH", "ALSO IN", "SERVED FROM")
	}
	for _, clash := range r.Clashes {
		p.row(clash.Name, clash.With, clash.Served)
	}
}

func (p reviewPage) describeNodes(nodes client.NodeImpact) {
	p.row(fmt.Sprintf("The highstate of %d of %d nodes would change.", len(nodes.Affected), nodes.Compared))
	unlisted := len(nodes.Affected)
	for _, group := range nodes.Groups {
		unlisted -= len(group.Nodes)
		p.row()
		p.row(someOf(group.Nodes) + ":")
		for _, problem := range group.Problems {
			p.row("  problem: " + strings.Join(strings.Fields(problem), " "))
		}
		for _, state := range group.States {
			p.row(fmt.Sprintf("  %s %s: %s, in %s%s", state.Change, state.Function, state.ID, state.SLS, through(state.Uses)))
			p.diff("    ", strings.TrimPrefix(state.Diff, "--- before\n+++ after\n"), false)
		}
	}
	if unlisted > 0 {
		p.row(fmt.Sprintf("%d more nodes differ in other ways.", unlisted))
	}
	if len(nodes.Unknown) > 0 {
		p.row("Not compared, for lack of grains or of a pillar that renders: " + someOf(nodes.Unknown))
	}
	if len(nodes.Unread) > 0 {
		p.row("Left out, since they do not render without a node: " + someOf(nodes.Unread))
	}
}

func (p reviewPage) diff(indent, text string, apart bool) {
	if p.brief || text == "" {
		return
	}
	if apart {
		p.row()
	}
	for line := range strings.Lines(text) {
		p.row(indent + strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
	}
}

func through(files []string) string {
	if len(files) == 0 {
		return ""
	}
	return " (uses " + someOf(files) + ")"
}

func someOf(names []string) string {
	if len(names) <= shownNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shownNames], ", "), len(names)-shownNames)
}
