// Formulas applies public formulas for real, once with Salt and once with
// brine-agent, each in a throwaway root. It fails unless both leave the same
// files, owners, modes and packages, and Brine's second run changes nothing.
//
//	sudo make formulas TREES=folder
//
// The folder holds checkouts such as nginx-formula. It needs Debian, whose
// packages it downloads first: the roots have no network.
package main

import (
	"bytes"
	"context"
	_ "embed" // for the script
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/sandbox"
)

//go:embed apply.sh
var script string

// A formula is applied with the pillar that its own tests use.
type formula struct{ name, states, pillar, packages string }

var formulas = []formula{
	{"nginx", "test_dep.create_dependency_file,nginx", "test/salt/default/pillar/nginx.sls", "nginx"},
	{"openssh", "openssh,openssh.config,openssh.client,openssh.banner,openssh.known_hosts", "test/salt/pillar/default.sls", "openssh-server openssh-client bind9-dnsutils"},
	{"users", "users", "test/salt/pillar/default.sls", "sudo bash git libpam-google-authenticator"},
	{"sudoers", "sudoers,sudoers.included", "test/salt/pillar/default.sls", "sudo"},
	{"logrotate", "logrotate", "pillar.example", "logrotate cron"},
	{"chrony", "chrony", "pillar.example", "chrony"},
}

type options struct {
	trees, bin, debs, only string
	verbose                bool
}

func main() {
	var o options
	flag.StringVar(&o.trees, "trees", "", "the `folder` that holds the formulas")
	flag.StringVar(&o.bin, "bin", "bin", "the `folder` of Brine's programs")
	flag.StringVar(&o.debs, "debs", ".cache/formulas", "the `folder` to keep packages in")
	flag.StringVar(&o.only, "only", "", "apply only the formulas whose `names` this holds")
	flag.BoolVar(&o.verbose, "v", false, "print all that came of each run")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := o.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "formulas:", err)
		os.Exit(1)
	}
}

func (o options) run(ctx context.Context) (err error) {
	if o.trees == "" {
		return errors.New("give the folder that holds the formulas: make formulas TREES=folder")
	}
	for _, path := range []*string{&o.trees, &o.bin, &o.debs} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	salt, err := need.SaltEnv("3008")
	if err != nil {
		return err
	}
	var failures []error
	chosen := false
	for _, f := range formulas {
		if o.only == "" || strings.Contains(o.only, f.name) {
			if err := o.compare(ctx, f, salt); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", f.name, err))
			}
			chosen = true
		}
	}
	if !chosen {
		return fmt.Errorf("no formula is named in '%s'", o.only)
	}
	return errors.Join(failures...)
}

func (o options) compare(ctx context.Context, f formula, salt string) error {
	tree, debs := filepath.Join(o.trees, f.name+"-formula"), filepath.Join(o.debs, f.name)
	if _, err := os.Stat(filepath.Join(tree, f.pillar)); err != nil {
		return err
	}
	if err := download(ctx, debs, f.packages); err != nil {
		return err
	}
	var outcomes [2]string
	var both errgroup.Group
	for i, program := range []string{filepath.Join(salt, "bin", "salt-call"), filepath.Join(o.bin, "brine-agent")} {
		both.Go(func() error {
			box, err := sandbox.New(tree, debs, salt, o.bin)
			if err != nil {
				return err
			}
			// Nothing that a package starts may set the clock, load a module or reboot.
			outcomes[i], err = output(box.Command(ctx, "setpriv", "--bounding-set=-sys_time,-sys_module,-sys_boot",
				"bash", "-c", script, "apply.sh", program, tree, debs, f.states, f.pillar))
			if o.verbose {
				fmt.Printf("%s, with %s:\n%s", f.name, filepath.Base(program), outcomes[i])
			}
			if err = errors.Join(err, box.Close()); err != nil {
				return fmt.Errorf("%s: %w", filepath.Base(program), err)
			}
			return nil
		})
	}
	if err := both.Wait(); err != nil {
		return err
	}
	count := func(kind string) int { return strings.Count("\n"+outcomes[1], "\n"+kind+" ") }
	if outcomes[0] != outcomes[1] {
		return fmt.Errorf("the outcomes differ\n%s", diff.Diff("Salt", []byte(outcomes[0]), "Brine", []byte(outcomes[1])))
	}
	if count("first true") == 0 || count("first false") > 0 || count("second") > 0 {
		return fmt.Errorf("with both, a state failed, or the second run changed something\n%s", outcomes[1])
	}
	fmt.Printf("%-10s %3d states leave the same as with Salt, and a second run changes nothing\n", f.name, count("first"))
	return nil
}

// download fetches packages, and what they need that this machine lacks.
func download(ctx context.Context, dir, packages string) error {
	if err := os.MkdirAll(filepath.Join(dir, "partial"), 0o755); err != nil {
		return err
	}
	options := []string{"install", "-qq", "--download-only", "--reinstall", "--no-install-recommends", "-o", "Dir::Cache::archives=" + dir, "-o", "Debug::NoLocking=1"}
	_, err := output(exec.CommandContext(ctx, "apt-get", append(options, strings.Fields(packages)...)...))
	return err
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w\n%s", err, &stderr)
	}
	return string(stdout), err
}
