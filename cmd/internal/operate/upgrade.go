package operate

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/releases"
)

// Upgrade makes `brine upgrade` and its commands.
func Upgrade() *cobra.Command {
	return group("upgrade", "Show Brine's versions, and upgrade agents in waves", upgradeStatus(), upgradeApply())
}

func upgradeStatus() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "status",
		Short:   "Show which version each master, relay and agent runs",
		Example: "  brine upgrade status\n  brine upgrade status --json | jq -r '.nodes[] | select(.version == \"v1.0.0\").name'",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		r, err := s.master.Releases(ctx)
		if err != nil {
			return err
		}
		return s.show(r, func(p *page) { describeReleases(p, r) })
	})
}

func describeReleases(p *page, r client.Releases) {
	p.row("NAME", "ROLE", "SITE", "STATE", "VERSION")
	list := func(role string, some []client.Installation) {
		for _, in := range some {
			p.row(in.Name, role, cmp.Or(in.Site, "-"), upOrDown(in.Up), cmp.Or(in.Version, "?"))
		}
	}
	agents := slices.DeleteFunc(slices.Clone(r.Nodes), func(n client.Installation) bool { return n.Version == "" })
	list("master", r.Masters)
	list("relay", r.Relays)
	list("agent", agents)
	p.row()
	if others := len(r.Nodes) - len(agents); others > 0 {
		p.row("Nodes that are not agents:", others)
	}
	for _, warning := range r.Warnings {
		p.row("Warning:", warning)
	}
}

// upgradeFlags are those of `brine upgrade apply`.
type upgradeFlags struct {
	spread
	version, source, checksums string
	seconds                    float64
	force                      bool
}

func upgradeApply() *cobra.Command {
	f := upgradeFlags{seconds: 60}
	c := onMaster(&cobra.Command{
		Use:   "apply TARGET --to VERSION --checksums FILE",
		Short: "Replace agents in waves; each goes back unless the new one connects",
		Long: "Replace agents in waves. Each fetches the build for its platform, checks it, and goes back unless the new one connects.\n" +
			"Upgrade the masters first, one at a time, and then the relays. To roll back, name the older version.",
		Example: "  brine upgrade apply '*' --to v1.1.0 --checksums checksums.txt --canary 1",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error { return f.run(ctx, s, args[0]) })
	f.declare(c)
	f.declareChecks(c)
	flags := c.Flags()
	flags.StringVar(&f.version, "to", "", "The `VERSION` of the new agent, such as v1.1.0.")
	flags.StringVar(&f.checksums, "checksums", "", "A `FILE` that lists each brine-agent-OS-ARCH, as sha256sum prints it.")
	flags.StringVar(&f.source, "source", "", "The salt:// or web `FOLDER` that holds them (default salt://brine/VERSION).")
	secondsFlag(c, &f.seconds, "connect-timeout", "Go back unless the new agent connects within this `DURATION` (default 1m).")
	flags.BoolVar(&f.force, "force", false, "Go ahead although a master or a relay may be older.")
	return c
}

func (f *upgradeFlags) run(ctx context.Context, s *session, target string) error {
	if f.version == "" || f.checksums == "" {
		return optparse.Usagef("give the new agent's version with --to, and its checksums with --checksums")
	} else if '0' <= f.version[0] && f.version[0] <= '9' {
		f.version = "v" + f.version
	}
	sums, err := readChecksums(f.checksums)
	if err != nil {
		return err
	}
	ids, err := f.choose(ctx, s, target)
	if err != nil || ids == nil {
		return err
	}
	args, err := value.Pack(value.NewList(saltargs.Join(
		[]any{f.version, cmp.Or(f.source, "salt://brine/"+f.version)}, value.MapOf("sha256", sums, "timeout", f.seconds))...))
	if err != nil {
		return err
	}
	// An agent is away while jobs that slipped in end, and then while its successor is tried.
	f.plan.TimeoutSeconds = cmp.Or(f.plan.TimeoutSeconds, 60) + 2*f.seconds
	return f.start(ctx, s, client.RolloutRequest{JobRequest: client.JobRequest{
		Selector: client.Selector{Target: strings.Join(ids, ","), TargetType: "list"}, Call: client.Call{Function: "agent.upgrade", PackedArgs: args},
	}})
}

// choose gives the agents of a target that need the upgrade, and reports the other nodes.
func (f *upgradeFlags) choose(ctx context.Context, s *session, target string) (ids []string, _ error) {
	picked, err := s.master.Preview(ctx, f.selector(target))
	if err != nil {
		return nil, err
	} else if len(picked.Matched) == 0 {
		return nil, apierr.NoMatch("%s", picked.Reason)
	}
	r, err := s.master.Releases(ctx)
	if err != nil {
		return nil, err
	}
	nodes, skipped := map[string]client.Installation{}, map[string]string{}
	for _, node := range r.Nodes {
		nodes[node.Name] = node
	}
	for _, id := range slices.Concat(picked.Undecided, picked.Strangers) {
		skipped[id] = "the masters know too little of it"
	}
	var agents []client.Installation
	for _, id := range picked.Matched {
		switch nodes[id].Version {
		case "":
			skipped[id] = "it is not an agent"
		case f.version:
			skipped[id] = "it runs " + f.version + " already"
		default:
			ids, agents = append(ids, id), append(agents, nodes[id])
		}
	}
	if err := releases.Obstacle(r, agents, f.version); err != nil && !f.force {
		return nil, fmt.Errorf("%w; see `brine upgrade status`, or add --force", err)
	}
	for _, id := range slices.Sorted(maps.Keys(skipped)) {
		fmt.Fprintf(s.stderr, "%s: skipped: %s\n", remote.Word(id), skipped[id])
	}
	if ids == nil {
		fmt.Fprintln(s.stderr, "No agent needs the upgrade")
	}
	return ids, nil
}

// readChecksums gives those of agents in a file, by platform. It passes over a release's other files.
func readChecksums(file string) (*value.Map, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the checksums: %w", err)
	}
	sums := &value.Map{}
	for i, line := range strings.Split(textfile.Clean(data), "\n") {
		sum, name, _ := strings.Cut(strings.ToLower(strings.TrimSpace(line)), " ")
		platform, isAgent := strings.CutPrefix(path.Base(strings.TrimLeft(name, " *")), "brine-agent-")
		if !isAgent || strings.Contains(platform, ".") {
			continue
		}
		if digest, err := hex.DecodeString(sum); err != nil || len(digest) != 32 {
			return nil, fmt.Errorf("%s:%d: %.70q is not a SHA-256 checksum", file, i+1, sum)
		} else if sums.Has(platform) && sums.Text(platform) != sum {
			return nil, fmt.Errorf("%s:%d: a second checksum for %s: list the agents of one version", file, i+1, platform)
		}
		sums.Set(platform, sum)
	}
	if sums.Len() == 0 {
		return nil, fmt.Errorf("%s lists no brine-agent-OS-ARCH: give a release's checksums.txt, or what sha256sum prints for those files", file)
	}
	return sums, nil
}
