package reactor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/render"
)

// book is all that can react, at one moment. It serves one goroutine.
type book struct {
	config   Config
	rules    []rule
	settings *saltconf.Master

	// The rest is there once it is fresh.
	revision string
	node     *funcs.Node
	disk     fs.FS
	files    map[string][]render.Input // by their name in the config
}

func (r *Reactor) openBook(ctx context.Context) (b *book, err error) {
	b = &book{config: r.config, rules: r.currentRules()}
	b.settings, err = r.config.Revisions.Settings(ctx, r.config.Revisions.Current())
	return b, err
}

// wants reports whether anything could react to a tag.
func (b *book) wants(tag string) bool {
	return len(b.namesFor(tag)) > 0 || slices.ContainsFunc(b.rules, func(r rule) bool { return r.onMasters() && glob.Match(r.Spec.Tag, tag) })
}

// namesFor lists the files that Salt's config has for a tag, each once.
func (b *book) namesFor(tag string) (names []string) {
	for _, entry := range b.settings.Reactions {
		for _, name := range entry.Files {
			if glob.Match(entry.Tag, tag) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// freshen takes in every edit so far, and gives a context under which the gate does not look again.
func (b *book) freshen(ctx context.Context) (context.Context, error) {
	current, _ := b.config.Revisions.Refresh(ctx) // the last good one, and the store logs why
	view, err := b.config.Pillars.View(ctx, current.ID)
	if err != nil {
		return ctx, err
	}
	b.revision, b.node, b.files = current.ID, view.MasterNode(), map[string][]render.Input{}
	b.disk, err = b.config.Revisions.PillarSources(ctx, current)
	return gate.Pinned(ctx, current.ID), err
}

// renderer is for one template, which may change what it sees.
func (b *book) renderer(ctx context.Context) *render.Renderer {
	return b.node.Copy().NewCall(ctx).Renderer()
}

// open reads the files that a name in the config stands for.
func (b *book) open(ctx context.Context, name string) (files []render.Input, err error) {
	if files, known := b.files[name]; known {
		return files, nil
	}
	if strings.HasPrefix(name, "salt://") {
		files, err = b.openServed(ctx, name)
	} else {
		files, err = b.openLocal(name)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(files) == 0 {
		return nil, fmt.Errorf("%s is missing: create it, or take it out of the option reactor", name)
	} else if err == nil {
		b.files[name] = files
	}
	return files, err
}

func (b *book) openServed(ctx context.Context, name string) ([]render.Input, error) {
	file, query, _ := strings.Cut(strings.TrimPrefix(name, "salt://"), "?")
	in := render.Input{Saltenv: "base", Path: file, FullPath: name}
	if options, _ := url.ParseQuery(query); options.Has("saltenv") {
		in.Saltenv = options.Get("saltenv")
	}
	source, err := b.node.Files.Read(ctx, in.Saltenv, file)
	in.Source = append([]byte{}, source...)
	return []render.Input{in}, err
}

func (b *book) openLocal(pattern string) (files []render.Input, _ error) {
	names, err := fs.Glob(b.disk, strings.ReplaceAll(path.Clean("./"+pattern), "[!", "[^"))
	for _, name := range names {
		source, err := fs.ReadFile(b.disk, name)
		if err != nil {
			return nil, err
		}
		files = append(files, render.Input{Saltenv: "base", Path: "/" + name, Source: append([]byte{}, source...)})
	}
	return files, err
}
