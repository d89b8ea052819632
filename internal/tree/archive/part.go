package archive

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/tree"
)

const (
	// maxLinks is how many links one path may pass through, as on Linux.
	maxLinks = 40
	// maxPathBytes bounds the paths of one part together.
	maxPathBytes = 64 << 20
)

// part is the files under one of an archive's top folders.
type part struct {
	name      string
	root      *node
	count     *int // of the nodes in all parts
	pathBytes int
	flat      []tree.Entry
}

type node struct {
	entry    tree.Entry
	parent   *node
	children map[string]*node
	open     bool // flatten is inside it
}

func (n *node) isLink() bool { return n.entry.Mode&tree.ModeType == tree.ModeLink }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (p *part) tooMany() error {
	return invalid("%s holds more than %d files and folders, or %d MiB of names", p.name, tree.MaxEntries, maxPathBytes>>20)
}

// add places an entry, and any folders above it that the archive has left out.
func (p *part) add(e tree.Entry) error {
	at, fresh := p.root, false
	for step := range strings.FieldsFuncSeq(e.Path, func(r rune) bool { return r == '/' }) {
		if !at.entry.IsDir() {
			return invalid("%s/%.200s lies under a file or link", p.name, e.Path)
		}
		if fresh = at.children[step] == nil; fresh {
			if at.children == nil {
				at.children = map[string]*node{}
			}
			at.children[step] = &node{parent: at, entry: tree.Entry{Mode: tree.ModeDir | 0o755}}
			*p.count++
		}
		at = at.children[step]
	}
	if p.pathBytes += len(e.Path) + len(e.Link); *p.count > tree.MaxEntries || p.pathBytes > maxPathBytes {
		return p.tooMany()
	}
	if !fresh && (!at.entry.IsDir() || !e.IsDir()) {
		return invalid("%s/%.200s occurs twice, or is both a file and a folder", p.name, e.Path)
	}
	at.entry = e
	return nil
}

// find returns the entry at a path, following no links; the zero one if there is none.
func (p *part) find(rel string) tree.Entry {
	at := p.root
	for step := range strings.SplitSeq(rel, "/") {
		if at = at.children[step]; at == nil {
			return tree.Entry{}
		}
	}
	return at.entry
}

func (p *part) entries() ([]tree.Entry, error) {
	p.pathBytes = 0
	if err := p.flatten(p.root, ""); err != nil {
		return nil, err
	}
	return tree.Overlay(p.flat), nil
}

func (p *part) flatten(dir *node, rel string) error {
	dir.open = true
	defer func() { dir.open = false }()
	for _, name := range sortedKeys(dir.children) {
		child, hops := dir.children[name], 0
		target, err := p.follow(child, &hops)
		if err != nil {
			return err
		}
		if target == nil {
			target = child
		}
		e := target.entry
		e.Path, e.Link, e.Empty = path.Join(rel, name), child.entry.Link, e.IsDir() && len(target.children) == 0
		if p.pathBytes += len(e.Path); len(p.flat) >= tree.MaxEntries || p.pathBytes > maxPathBytes {
			return p.tooMany()
		}
		if len(e.Path) > tree.MaxPath {
			return invalid("links make %s/%.200s longer than %d bytes", p.name, e.Path, tree.MaxPath)
		}
		if p.flat = append(p.flat, e); e.IsDir() && !target.open {
			if err := p.flatten(target, e.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow returns what a node leads to: itself unless it is a link, and nil if
// the link dangles.
func (p *part) follow(n *node, hops *int) (*node, error) {
	if !n.isLink() {
		return n, nil
	}
	target := n.entry.Link
	escapes := func() error {
		return invalid("%s/%.200s is a link to %.200q, outside the folder: copy its target in instead", p.name, n.entry.Path, target)
	}
	if lexical := path.Join(path.Dir(n.entry.Path), target); path.IsAbs(target) || lexical != "." && !tree.ValidPath(lexical) {
		return nil, escapes()
	}
	if *hops++; *hops > maxLinks || target == "" || len(target) > tree.MaxPath {
		return nil, invalid("%s/%.200s is a link that never ends", p.name, n.entry.Path)
	}
	at := n.parent
	for step := range strings.SplitSeq(target, "/") {
		switch {
		case step == "" || step == ".":
		case step == ".." && at.parent == nil:
			return nil, escapes()
		case step == "..":
			at = at.parent
		case at.children[step] == nil:
			return nil, nil
		default:
			var err error
			if at, err = p.follow(at.children[step], hops); at == nil {
				return nil, err
			}
		}
	}
	return at, nil
}
