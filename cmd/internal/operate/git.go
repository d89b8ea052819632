package operate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/master/client"
)

// Git makes `brine git` and its commands.
func Git() *cobra.Command {
	return group("git", "Sync, review and publish states from Git", gitList(), gitSync(), gitReview(), gitPublish(), gitRollback(), gitHistory())
}

func gitList() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "list",
		Short:   "List the projects, and the remotes of gitfs and git_pillar",
		Example: "  brine git list",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		all, err := s.master.GitProjects(ctx)
		if err != nil {
			return err
		}
		return s.show(all, func(p *page) {
			if len(all) == 0 {
				p.row("There is no Git project: add one with `brine apply -f`.")
				return
			}
			p.row("NAME", "URL", "PUBLISHED", "SYNCED", "STATE")
			for _, project := range all {
				p.row(project.Name, project.URL, shortID(project.Published), shortID(project.Synced), standing(project))
			}
		})
	})
}

func shortID(c *client.Commit) string {
	if c == nil {
		return "-"
	}
	return fmt.Sprintf("%.12s", c.ID)
}

func describeCommit(c *client.Commit) string {
	if c == nil {
		return "nothing"
	}
	return fmt.Sprintf("%s %s (%s)", shortID(c), c.Subject, c.Author)
}

func standing(p client.GitProject) string {
	switch {
	case p.Problem != "":
		return "failed: " + p.Problem
	case p.Synced == nil:
		return "not synced"
	case shortID(p.Synced) != shortID(p.Published):
		return "awaits review"
	}
	return "up to date"
}

func (s *session) showProject(project client.GitProject, err error) error {
	if err != nil {
		return err
	}
	return s.show(project, func(p *page) {
		p.row("Synced:", describeCommit(project.Synced))
		p.row("Published:", describeCommit(project.Published))
		for _, release := range project.History {
			if release.Served && len(release.Skipped) > 0 {
				p.row("Skipped:", strings.Join(release.Skipped, ", "))
			}
		}
		if shortID(project.Synced) != shortID(project.Published) {
			p.row("Next:", "brine git review "+project.Name)
		}
	})
}

func gitSync() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "sync PROJECT",
		Short:   "Fetch a project's branch now",
		Long:    "Fetch a project's branch now. Nodes see nothing of it until it is published, which a project with auto_publish does at once.",
		Example: "  brine git sync infra",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		return s.showProject(s.master.SyncGitProject(ctx, args[0]))
	})
}

func gitPublish() *cobra.Command {
	var choice client.CommitRequest
	c := onMaster(&cobra.Command{
		Use:   "publish PROJECT",
		Short: "Serve the commit that you reviewed",
		Long: "Serve the commit that you last reviewed, even if a later one has been synced since; if you reviewed none, the synced one.\n" +
			"If a publication has overtaken your review, review again. Every state is checked again, and nothing runs.",
		Example: "  brine git publish infra\n  brine git publish infra --commit 4f2a9c1",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		return s.showProject(s.master.PublishGitProject(ctx, args[0], choice))
	})
	c.Flags().StringVar(&choice.Commit, "commit", "", "Publish the synced or reviewed commit `ID`, or nothing.")
	return c
}

func gitRollback() *cobra.Command {
	var choice client.CommitRequest
	c := onMaster(&cobra.Command{
		Use:     "rollback PROJECT",
		Short:   "Serve an earlier publication again",
		Long:    "Serve the publication before the present one. Nothing runs. A project with auto_publish stays there until the next commit.",
		Example: "  brine git rollback infra\n  brine git rollback infra --commit 4f2a9c1",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		return s.showProject(s.master.RollBackGitProject(ctx, args[0], choice))
	})
	c.Flags().StringVar(&choice.Commit, "commit", "", "Go to the publication of the commit `ID`.")
	return c
}

func gitHistory() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "history PROJECT",
		Short:   "List a project's latest publications",
		Example: "  brine git history infra",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		project, err := s.master.GitProject(ctx, args[0])
		if err != nil {
			return err
		}
		return s.show(project.History, func(p *page) {
			p.row("PUBLISHED", "BY", "COMMIT")
			for _, release := range project.History {
				commit := describeCommit(&release.Commit)
				if release.Served {
					commit += ", which is served"
				}
				p.row(remote.Moment(release.Time, time.Now()), release.By, commit)
			}
		})
	})
}
