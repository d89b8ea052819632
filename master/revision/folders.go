package revision

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/scan"
	"github.com/brinemesh/brine/internal/value"
)

// folders scans what a Salt config names.
type folders struct {
	trees          *tree.Cache
	states, pillar *scan.Scanner
}

func (s *Store) newFolders(pillarFolders []string) (*folders, error) {
	states := scan.Config{NoFollow: !s.conf.FileserverFollowSymlinks, UnlistLinks: s.conf.FileserverIgnoreSymlinks}
	for _, root := range s.conf.FileRoots {
		if s.conf.ServesRoots() {
			states.Envs = append(states.Envs, scan.Env{Name: root.Env, Roots: root.Dirs})
		}
	}
	var err error
	if states.Ignore, err = s.conf.Ignored(); err != nil {
		return nil, err
	}
	pillar := scan.Config{Folders: pillarFolders, Files: s.conf.ReactorFiles(), Ignore: inGit}
	options, err := value.Pack(s.conf.Opts)
	if err != nil {
		return nil, fmt.Errorf("record the master's options: %w", err)
	}
	pillar.Options = func(previous *tree.Tree) value.Packed { return s.sealOptions(options, previous) }
	return &folders{trees: s.trees, states: scan.New(states, s.trees, s.put), pillar: scan.New(pillar, s.trees, s.put)}, nil
}

func inGit(path string) bool { return strings.Contains("/"+path+"/", "/.git/") }

// scan brings a source up to date with the folders.
func (f *folders) scan(ctx context.Context, source *Source) (warnings []string, err error) {
	for scanner, hash := range map[*scan.Scanner]*string{f.states: &source.States, f.pillar: &source.Pillar} {
		previous, err := f.trees.Open(ctx, *hash)
		if err != nil {
			// Its blobs are lost, and the folders are the only way to mend that.
			if previous, err = f.trees.Open(ctx, ""); err != nil {
				return nil, err
			}
		}
		scanned, problems, err := scanner.Scan(ctx, previous)
		if err != nil {
			return nil, err
		}
		*hash, warnings = scanned.Hash(), append(warnings, problems...)
	}
	slices.Sort(warnings)
	return warnings, nil
}

func (f *folders) close() {
	f.states.Close()
	f.pillar.Close()
}
