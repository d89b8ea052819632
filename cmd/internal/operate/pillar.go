package operate

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/master/client"
)

// Bounds on what is shown without --json.
const (
	stepValueWidth = 60
	nearbyKeys     = 20
)

// Pillar makes `brine pillar` and its commands.
func Pillar() *cobra.Command {
	return group("pillar", "Find out where pillar values come from", pillarExplain())
}

func pillarExplain() *cobra.Command {
	var query client.PillarQuery
	c := onMaster(&cobra.Command{
		Use:     "explain NODE KEY",
		Short:   "Tell which file and line set a pillar value, and what it overrode",
		Long:    "Render a node's pillar from its last grains, and list what each source said about a key, in the order merged.\nSecrets are shown as they are.",
		Example: "  brine pillar explain web1 app:workers",
		Args:    cobra.ExactArgs(2),
	}, func(ctx context.Context, s *session, args []string) error {
		query.Node, query.Key = args[0], args[1]
		e, err := s.master.ExplainPillar(ctx, query)
		if err == nil {
			err = s.show(e, func(p *page) { describeExplanation(p, query.Key, e) })
		}
		if err != nil {
			return err
		}
		return explanationError(query, e)
	})
	c.Flags().StringVar(&query.Pillarenv, "pillarenv", "", "Read only the pillar environment `NAME`.")
	return c
}

func describeExplanation(p *page, key string, e client.PillarExplanation) {
	if e.Found {
		p.row(key + " = " + string(e.Value))
		p.row()
	}
	if len(e.Steps) > 0 {
		p.row("EFFECT", "WHERE", "VALUE")
	}
	for _, step := range e.Steps {
		where, shown := step.Source, string(step.Value)
		if step.Line > 0 {
			where = fmt.Sprintf("%s:%d", step.File, step.Line)
		} else if step.File != "" {
			where = step.File
		}
		if step.Key != key {
			shown = step.Key + " = " + shown
		}
		if cut := fmt.Sprintf("%.*s", stepValueWidth, shown); cut != shown {
			shown = cut + "..."
		}
		p.row(step.Effect, where, shown)
	}
}

func explanationError(query client.PillarQuery, e client.PillarExplanation) error {
	if len(e.Errors) > 0 {
		lines := strings.Split(strings.Join(e.Errors, "\n"), "\n")
		for i, line := range lines {
			lines[i] = remote.Word(line)
		}
		return fmt.Errorf("the pillar of %s fails to render:\n%s", query.Node, strings.Join(lines, "\n"))
	}
	if e.Found {
		return nil
	}
	hint := suggest.Hint(query.Key, e.Nearby)
	if hint == "" && len(e.Nearby) > 0 && len(e.Nearby) <= nearbyKeys {
		hint = "; it has " + strings.Join(e.Nearby, ", ")
	}
	return fmt.Errorf("the pillar of %s has no key '%s'%s", query.Node, query.Key, remote.Word(hint))
}
