package operate

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/archive"
	"github.com/brinemesh/brine/master/client"
)

// publication is one run of `brine publish`.
type publication struct {
	client.PublishRequest
	pillar  string
	wait    bool
	timeout time.Duration
}

// Publish makes `brine publish`.
func Publish() *cobra.Command {
	p := publication{timeout: 10 * time.Minute}
	c := onMaster(&cobra.Command{
		Use:   "publish [DIR]",
		Short: "Send states and pillar to the masters, as a new revision",
		Long: "Send a state tree, a pillar tree or both to the masters. Each replaces what was\n" +
			"published for its environment before. Only files that the masters lack are sent.",
		Example: "  brine publish /srv/salt --pillar /srv/pillar --wait\n  brine publish ./states --env staging",
		Args:    cobra.MaximumNArgs(1),
	}, p.run)
	c.Flags().StringVar(&p.pillar, "pillar", "", "Also publish the pillar tree at this `PATH`.")
	c.Flags().StringVar(&p.Env, "env", "base", "The `NAME` of the environment to replace.")
	c.Flags().BoolVar(&p.wait, "wait", false, "Return when every connected site holds the revision and its nodes' pillar.")
	c.Flags().Func("timeout", "Give --wait this `DURATION` at most (default 10m).", duration.Into(&p.timeout))
	c.Flags().BoolVar(&p.AllowEmpty, "allow-empty", false, "Let an empty folder withdraw what was published before.")
	c.Flags().BoolVar(&p.DropFolders, "drop-folders", false, "Also drop the last copy of a former salt-master's folders.")
	return c
}

func (p *publication) run(ctx context.Context, s *session, args []string) error {
	folders, err := p.folders(args)
	if err != nil {
		return err
	}
	published, err := p.send(ctx, s.master.Client, folders)
	if err != nil {
		return err
	}
	report := struct {
		client.PublishResult
		Relays []holder `json:"relays,omitempty"`
	}{PublishResult: published}
	if p.wait {
		report.Relays, err = awaitRevision(ctx, s.master.Client, published.Revision, p.timeout)
	}
	return errors.Join(err, s.show(report, func(page *page) {
		page.row("Revision:", published.Revision)
		if _, sent := folders[archive.States]; sent {
			describeDifference(page, "States:", published.States)
		}
		if _, sent := folders[archive.Pillar]; sent {
			describeDifference(page, "Pillar:", published.Pillar)
		}
		for _, h := range report.Relays {
			page.row("Site "+h.Site+":", h.describe())
		}
	}))
}

// folders checks the folders to send, before anything is asked of a master.
func (p *publication) folders(args []string) (map[string]archive.Folder, error) {
	folders := map[string]archive.Folder{}
	if len(args) > 0 {
		folders[archive.States] = archive.Folder{Dir: args[0]}
	}
	if p.pillar != "" {
		folders[archive.Pillar] = archive.Folder{Dir: p.pillar}
	}
	if len(folders) == 0 {
		return nil, optparse.Usagef("name a folder of states, or one of pillar with --pillar")
	}
	resolved := map[string]string{}
	for part, folder := range folders {
		if info, err := os.Stat(folder.Dir); err != nil {
			return nil, fmt.Errorf("read the %s folder: %w", part, err)
		} else if !info.IsDir() {
			return nil, fmt.Errorf("%s is not a folder: publish the folder that holds it", folder.Dir)
		}
		whole, err := filepath.Abs(folder.Dir)
		if err == nil {
			resolved[part], err = filepath.EvalSymlinks(whole)
		}
		if err != nil {
			return nil, err
		}
	}
	if rel, err := filepath.Rel(resolved[archive.States], resolved[archive.Pillar]); err == nil && filepath.IsLocal(rel) {
		return nil, fmt.Errorf("%s lies inside %s, which every node can read: keep pillar outside the state tree", p.pillar, args[0])
	}
	return folders, nil
}

func (p *publication) send(ctx context.Context, c *client.Client, folders map[string]archive.Folder) (client.PublishResult, error) {
	contents, err := c.PublishedSums(ctx)
	if err != nil {
		return client.PublishResult{}, err
	}
	for part, folder := range folders {
		folder.Known = make(map[tree.Sum]bool, len(contents[part]))
		for _, text := range contents[part] {
			if sum, _ := hex.DecodeString(text); len(sum) == len(tree.Sum{}) {
				folder.Known[tree.Sum(sum)] = true
			}
		}
		folders[part] = folder
	}
	stream, feed := io.Pipe()
	written := make(chan error)
	go func() {
		err := archive.Write(feed, folders)
		feed.CloseWithError(err)
		written <- err
	}()
	published, err := c.Publish(ctx, p.PublishRequest, stream)
	stream.Close()
	if failure := <-written; failure != nil && !errors.Is(failure, io.ErrClosedPipe) {
		err = fmt.Errorf("nothing was published: %w", failure)
	}
	return published, err
}

func describeDifference(p *page, title string, d client.FileCounts) {
	if d.Added+d.Changed+d.Removed == 0 {
		p.row(title, "no change")
	} else {
		p.row(title, fmt.Sprintf("%d added, %d changed, %d removed", d.Added, d.Changed, d.Removed))
	}
	const shown = 5
	if names := strings.Join(d.Hidden[:min(shown, len(d.Hidden))], ", "); len(d.Hidden) > shown {
		p.row("", fmt.Sprintf("%s and %d more now hide the files in the master's folders", names, len(d.Hidden)-shown))
	} else if names != "" {
		p.row("", "these now hide the files in the master's folders: "+names)
	}
}
