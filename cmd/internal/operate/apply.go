package operate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/manifest"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/master/client"
)

const filesHelp = "A `FILE` of resources, a folder of such files, or - for standard input. May be repeated."

// Apply makes `brine apply`.
func Apply() *cobra.Command {
	c := &cobra.Command{
		Use:     "apply -f FILE",
		Short:   "Create or replace resources: groups, windows, schedules and the rest",
		Long:    "Create or replace the resources in YAML or JSON files: all of them, or none. Each has a kind,\na name and a spec. `brine explain` lists the kinds and their fields.",
		Example: "  brine apply -f fleet.yaml\n  echo '{kind: group, name: web, spec: {pattern: \"web*\"}}' | brine apply -f -",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return optparse.Usagef("name a file with -f, as in -f %s; states are applied by `salt TARGET state.apply`", args[0])
			}
			return nil
		},
	}
	files := c.Flags().StringArrayP("file", "f", nil, filesHelp)
	dryRun := c.Flags().Bool("dry-run", false, "Check the resources and say what would happen, but change nothing.")
	return onMaster(c, func(ctx context.Context, s *session, _ []string) error {
		if len(*files) == 0 {
			return optparse.Usagef("say what to apply with -f FILE")
		}
		resources, err := readResources(*files, c.InOrStdin())
		if err != nil {
			return err
		}
		if *dryRun {
			fmt.Fprintln(s.stderr, "A dry run: nothing is changed.")
		}
		return s.showChanges(s.master.Apply(ctx, client.ApplyRequest{Resources: resources, DryRun: *dryRun}))
	})
}

// Delete makes `brine delete`.
func Delete() *cobra.Command {
	c := &cobra.Command{
		Use:     "delete KIND NAME... | -f FILE",
		Short:   "Delete resources",
		Example: "  brine delete window nights\n  brine delete -f fleet.yaml",
	}
	files := c.Flags().StringArrayP("file", "f", nil, filesHelp)
	return onMaster(c, func(ctx context.Context, s *session, args []string) error {
		if len(args) == 1 || (len(args) == 0) == (len(*files) == 0) {
			return optparse.Usagef("give a kind and names, or else -f FILE")
		}
		resources, err := readResources(*files, c.InOrStdin())
		if err != nil {
			return err
		}
		var refs []client.Ref
		for _, r := range resources {
			refs = append(refs, client.Ref{Kind: r.Kind, Name: r.Name})
		}
		for i := 1; i < len(args); i++ {
			refs = append(refs, client.Ref{Kind: singular(args[0]), Name: args[i]})
		}
		return s.showChanges(s.master.Delete(ctx, refs...))
	})
}

// Enable makes `brine enable`.
func Enable() *cobra.Command {
	return switchCommand("enable", "Approve a schedule, a rule or the like as it stands, and turn it on", true)
}

// Disable makes `brine disable`.
func Disable() *cobra.Command {
	return switchCommand("disable", "Turn a schedule, a rule or the like off", false)
}

func switchCommand(name, about string, on bool) *cobra.Command {
	request := client.SwitchRequest{Enabled: on}
	c := onMaster(&cobra.Command{
		Use: name + " KIND NAME", Short: about, Example: "  brine " + name + " schedule nightly", Args: cobra.ExactArgs(2),
	}, func(ctx context.Context, s *session, args []string) error {
		return s.showChanges(s.master.Switch(ctx, client.Ref{Kind: singular(args[0]), Name: args[1]}, request))
	})
	c.Flags().StringVar(&request.Hash, "hash", "", "Refuse unless it still has this `HASH`, from brine get --json.")
	return c
}

func (s *session) showChanges(changes []client.ResourceChange, err error) error {
	if err != nil {
		return err
	}
	return s.show(changes, func(p *page) {
		for _, c := range changes {
			if c.Off == "" {
				p.row(c.Kind, c.Name, c.Action)
			} else {
				p.row(c.Kind, c.Name, c.Action, fmt.Sprintf("off: %s (brine enable %s)", c.Off, c.Ref))
			}
		}
	})
}

func readResources(paths []string, stdin io.Reader) (all []client.Resource, _ error) {
	for _, path := range paths {
		before := len(all)
		for _, file := range filesAt(path) {
			resources, err := readManifest(file, stdin)
			if err != nil {
				return nil, err
			}
			all = append(all, resources...)
		}
		if len(all) == before {
			return nil, fmt.Errorf("%s holds no resource: see `brine apply --help` for the form", path)
		}
	}
	return all, nil
}

// filesAt gives a folder's files of resources, or else the path itself.
func filesAt(path string) (files []string) {
	entries, err := os.ReadDir(path)
	if err != nil || path == "-" {
		return []string{path}
	}
	for _, e := range entries {
		if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(e.Name()))) && !strings.HasPrefix(e.Name(), ".") {
			files = append(files, filepath.Join(path, e.Name()))
		}
	}
	return files
}

func readManifest(path string, from io.Reader) ([]client.Resource, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	data, readErr := io.ReadAll(io.LimitReader(from, manifest.MaxBytes+1))
	resources, err := manifest.Read(data)
	if err = errors.Join(readErr, err); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return resources, nil
}
