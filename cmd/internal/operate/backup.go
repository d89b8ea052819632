package operate

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/archive"
)

// Backup makes `brine backup`.
func Backup() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:   "backup FILE",
		Short: "Save all that the masters hold, while they run",
		Long: "Save all that the masters hold, while they run. The file is checked before it replaces an older one.\n" +
			"It holds the cluster's keys, so only its owner may read it. With - it goes to standard output.",
		Example: "  brine backup brine.tar.gz\n  brine backup - | age -R admins.txt > brine.tar.gz.age",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) (err error) {
		var contents archive.Contents
		fetch := func(to io.Writer) error {
			contents, err = download(ctx, s, to)
			return err
		}
		switch info, absent := os.Stat(args[0]); {
		case args[0] == "-" && (s.json || output.IsTerminal(s.stdout)):
			return optparse.Usagef("with -, send standard output to a file or a pipe, and leave out --json")
		case args[0] == "-":
			err = fetch(s.stdout)
			s.stdout = s.stderr
		case absent == nil && !info.Mode().IsRegular():
			return optparse.Usagef("%s is not a plain file: name one, or give - for standard output", args[0])
		default:
			err = datadir.WriteWith(args[0], 0o600, fetch)
		}
		if err != nil {
			return fmt.Errorf("back up to %s: %w", args[0], err)
		}
		return s.showBackup(contents, "Saved", "Keep it secret: it holds the cluster's keys.")
	})
}

// download copies a backup, and checks it on the way.
func download(ctx context.Context, s *session, to io.Writer) (archive.Contents, error) {
	backup, err := s.master.Backup(ctx)
	if err != nil {
		return archive.Contents{}, err
	}
	defer backup.Close()
	return archive.Copy(to, backup)
}

// Restore makes `brine restore`.
func Restore() *cobra.Command {
	return onFolder(&cobra.Command{
		Use:   "restore FILE --data DIR",
		Short: "Make an empty folder into a master, from a backup",
		Long: "Make an empty folder into the only master of the cluster in a backup. With - the backup is read from standard input.\n" +
			"Relays that reach the new master will have nothing more to do with the old ones.",
		Example: "  brine restore brine.tar.gz --data /var/lib/brine\n  age -d -i key.txt brine.tar.gz.age | brine restore - --data /var/lib/brine",
		Args:    cobra.ExactArgs(1),
	}, func(c *cobra.Command, s *session, dir string, args []string) error {
		backup := c.InOrStdin()
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			backup = file
		}
		contents, err := cluster.Restore(dir, backup)
		if err != nil {
			return fmt.Errorf("restore %s: %w", args[0], err)
		}
		return s.showBackup(contents, "Restored", "Start a master on "+dir+", without --join, and then join new ones.")
	})
}

// showBackup describes a backup, without its secrets.
func (s *session) showBackup(c archive.Contents, done, advice string) error {
	summary := map[string]any{"made": c.Made, "master": c.Master, "stale": c.Stale, "blobs": c.Blobs, "missing_blobs": c.Missing}
	return s.show(summary, func(p *page) {
		p.row(fmt.Sprintf("%s the cluster as %s had it at %s.", done, c.Master, c.Made.Local().Format(time.DateTime+" MST")))
		if c.Stale {
			p.row("Warning: there was no quorum, so the last changes may be missing.")
		}
		if c.Missing > 0 {
			p.row(fmt.Sprintf("Warning: %d of %d packs of files or results were on no master that could be reached.", c.Missing, c.Missing+c.Blobs))
		}
		p.row(advice)
	})
}
