// Package scan builds a tree from folders, as Salt's file server sees them.
//
// A [Scanner] is made to be asked before every job. It reads only the files
// that may have changed, and on Linux it skips the walk when the kernel reports
// no change. It never misses an edit that ended before [Scanner.Scan] began.
package scan

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/value"
)

// maxQuiet is how long the kernel's silence is believed. It does not report a
// write through a memory map or a new hard link, nor a mount over a folder.
const maxQuiet = 10 * time.Second

// maxWarnings bounds the warnings of one scan.
const maxWarnings = 20

// Env is an environment and its folders. The first root to have a path serves it.
type Env struct {
	Name string
	// Roots may hold shell patterns. In those of [tree.AnyEnv], "__env__" stands
	// for the name of the environment asked for.
	Roots    []string
	Unlisted bool

	only []string // if set, patterns for the only names that are read, and no folder is
}

// Config says what to scan. Its zero options are Salt's defaults.
type Config struct {
	Envs []Env
	// Folders are shell patterns. Each match is one more environment, named by its path.
	Folders []string
	// Files are shell patterns too. The folder of each, unless Folders covers it, is
	// such an environment with nothing but the files that match.
	Files []string
	// Options, if set, gives those of the tree that follows previous.
	Options func(previous *tree.Tree) value.Packed
	// Ignore, if set, is asked about each path twice: relative to its root, and whole.
	Ignore func(path string) bool
	// NoFollow serves no link to a folder, and none that leaves its root
	// (fileserver_followsymlinks: false).
	NoFollow bool
	// UnlistLinks keeps links out of listings (fileserver_ignoresymlinks).
	UnlistLinks bool
}

// Scanner scans one set of folders again and again. It serves one goroutine at a time.
type Scanner struct {
	config Config
	cache  *tree.Cache
	put    tree.Put
	watch  *watcher
	known  map[string]knownFile // by whole path
	last   *walk                // the latest walk, if it succeeded
}

// New returns a scanner that stores blobs with put. Close it after use.
func New(config Config, cache *tree.Cache, put tree.Put) *Scanner {
	return &Scanner{config: config, cache: cache, put: put, watch: new(watcher)}
}

// Close releases the kernel's watches.
func (s *Scanner) Close() { s.watch.close() }

// Scan returns the tree that the folders hold now, which is previous if nothing
// differs. Whatever cannot be read keeps the content that it has in previous,
// and is named in a warning.
func (s *Scanner) Scan(ctx context.Context, previous *tree.Tree) (t *tree.Tree, warnings []string, err error) {
	envs := expand(s.config.Envs)
	for _, folder := range globRoots(s.config.Folders) {
		envs = append(envs, Env{Name: filepath.ToSlash(folder), Roots: []string{folder}})
	}
	envs = append(envs, fileEnvs(s.config.Files, globRoots(s.config.Folders))...)
	if quiet := s.watch.drain(); quiet && s.last.stillHolds(previous, envs) {
		return previous, s.last.warnings, nil
	}
	s.last = nil
	w := &walk{
		Scanner: s, began: time.Now(), planned: envs, previous: previous,
		builder: s.cache.NewBuilder(s.put, previous),
		files:   make(map[string]knownFile, len(s.known)), witnesses: map[string]signature{},
	}
	s.watch.begin()
	if t, err = w.run(ctx); err != nil {
		return nil, nil, err
	}
	s.watch.end()
	s.known = w.files
	s.last = &walk{began: w.began, planned: envs, result: t.Hash(), witnesses: w.witnesses, warnings: w.warnings, unsure: w.unsure}
	return t, w.warnings, nil
}

// stillHolds reports whether a walk's result stands, given that no watched
// folder has changed since it began.
func (w *walk) stillHolds(previous *tree.Tree, envs []Env) bool {
	sameEnv := func(a, b Env) bool { return a.Name == b.Name && slices.Equal(a.Roots, b.Roots) }
	if w == nil || w.unsure || w.result != previous.Hash() || time.Since(w.began) > maxQuiet || !slices.EqualFunc(w.planned, envs, sameEnv) {
		return false
	}
	for path, was := range w.witnesses {
		if now, _ := stat(path); now != was {
			return false
		}
	}
	return true
}

func (w *walk) warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	switch {
	case slices.Contains(w.warnings, text):
	case len(w.warnings) < maxWarnings:
		w.warnings = append(w.warnings, text)
	case len(w.warnings) == maxWarnings:
		w.warnings = append(w.warnings, "more files have problems than are listed here")
	}
}
