// Package standing keeps an agent's standing orders: its schedule and its beacons.
//
// The entries of a [Book] come from the node's config and its pillar. Functions
// change them through a file of edits in the cache, which a running agent reads
// each second and discards when it starts. So salt-call can change them as a
// job can, and only what is saved to the config outlasts a restart.
package standing

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/agentshim/runlock"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs"
)

const (
	// MaxEntries bounds what functions may add to a book.
	MaxEntries = 1000
	version    = int64(1)
)

// AgentFolder is where an agent keeps its journal, given the option cachedir.
// A host that lacks it has never run one.
func AgentFolder(cacheDir string) string { return filepath.Join(cacheDir, "brine") }

// RunNote is a file that each state run writes as it ends.
func RunNote(cacheDir string) string { return filepath.Join(cacheDir, "brine-last-run") }

// Book is one kind of standing order.
type Book struct {
	Option string // its key in config and pillar
	File   string // in minion.d, to which it is saved
}

// Entries are a book's, by name.
type Entries struct{ Own, Pillar *value.Map }

// All gives both kinds. The node's own win.
func (e Entries) All() *value.Map {
	all := e.Pillar.Clone()
	all.Update(e.Own)
	return all
}

// holderOf returns the map that has a name, or else the node's own.
func (e Entries) holderOf(name string) *value.Map {
	if !e.Own.Has(name) && e.Pillar.Has(name) {
		return e.Pillar
	}
	return e.Own
}

func (b Book) editsPath(n *funcs.Node) string {
	return filepath.Join(n.Opts.Text("cachedir"), "brine-"+b.Option+".edits")
}

// Path is the file to which the node's own entries are saved.
func (b Book) Path(n *funcs.Node) string {
	return filepath.Join(n.Opts.Text("config_dir"), "minion.d", b.File)
}

// Read returns a copy of the entries as they now are.
func (b Book) Read(n *funcs.Node) (Entries, error) {
	edits, err := b.readEdits(n)
	return b.entries(n, edits), err
}

// readEdits gives, under "own", entries by name, with None for one that was
// deleted; and under "pillar" the pillar's entries before and after editing.
func (b Book) readEdits(n *funcs.Node) (*value.Map, error) {
	packed, err := os.ReadFile(b.editsPath(n))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	edits, err := value.Packed(packed).Map()
	if err != nil || edits.Get("version") != version {
		return nil, fmt.Errorf("%s is damaged, or from a later release; remove it", b.editsPath(n))
	}
	return edits, nil
}

func (b Book) entries(n *funcs.Node, edits *value.Map) Entries {
	own, pillar := n.Opts.Map(b.Option).Clone(), n.Pillar.Map(b.Option).Clone()
	for name, entry := range edits.Map("own").All() {
		if own.Set(name, entry); entry == nil {
			own.Delete(name)
		}
	}
	if edited := edits.Map("pillar"); edited != nil && value.Equal(edited.Map("before"), pillar) {
		pillar = edited.Map("after").Clone()
	}
	return Entries{value.Copy(own).(*value.Map), value.Copy(pillar).(*value.Map)}
}

// Edit changes the entries, and with save also writes the node's own to its
// config. A host that has no agent always saves. One edit runs at a time.
func (b Book) Edit(c *funcs.Call, save bool, change func(Entries)) error {
	cacheDir := c.Opts.Text("cachedir")
	editor := runlock.Run{Function: b.Option, JID: "0", PID: os.Getpid()}
	release, err := runlock.Take(c.Ctx, filepath.Join(cacheDir, "brine-editors"), editor, runlock.MaxQueue)
	if err != nil {
		return err
	}
	defer release()
	edits, err := b.readEdits(c.Node)
	if err != nil {
		return err
	}
	before, after := b.entries(c.Node, edits), b.entries(c.Node, edits)
	if change(after); after.Own.Len() > max(MaxEntries, before.Own.Len()) {
		return fmt.Errorf("the node's %s may have %d entries; delete some", b.Option, MaxEntries)
	}
	_, noAgent := os.Stat(AgentFolder(cacheDir))
	if save || noAgent != nil {
		if err := b.save(c.Node, after.Own); err != nil {
			return fmt.Errorf("save the %s: %w", b.Option, err)
		}
	}
	if noAgent != nil {
		c.Opts.Set(b.Option, after.Own)
		return nil
	}
	own := edits.Map("own").Clone()
	for _, name := range append(before.Own.Keys(), after.Own.Keys()...) {
		old, _ := before.Own.Lookup(name)
		if now, _ := after.Own.Lookup(name); !value.Equal(old, now) {
			own.Set(name, now)
		}
	}
	packed, err := value.Pack(value.MapOf("version", version, "own", own,
		"pillar", value.MapOf("before", c.Pillar.Map(b.Option).Clone(), "after", after.Pillar)))
	if err != nil {
		return err
	}
	return datadir.WriteFile(b.editsPath(c.Node), packed, 0o600)
}

// Put sets an entry or, with nil, removes it. save is as for [Book.Edit].
func (b Book) Put(c *funcs.Call, save bool, name string, entry any) error {
	return b.Edit(c, save, func(e Entries) {
		if holder := e.holderOf(name); entry == nil {
			holder.Delete(name)
		} else {
			holder.Set(name, entry)
		}
	})
}

func (b Book) save(n *funcs.Node, own *value.Map) error {
	if n.Opts.Text("config_dir") == "" {
		return errors.New("this node has no config folder")
	}
	text, err := b.YAML(own)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(b.Path(n)), 0o755)); err != nil {
		return err
	}
	mode := fs.FileMode(0o600) // arguments may be secret
	if info, err := os.Stat(b.Path(n)); err == nil {
		mode = info.Mode().Perm()
	}
	return datadir.WriteFile(b.Path(n), []byte(text), mode)
}

// Saved returns the entries that are in the book's file.
func (b Book) Saved(n *funcs.Node) *value.Map {
	text, _ := os.ReadFile(b.Path(n)) // a faulty one would have stopped the config from loading
	data, _ := yaml.Load(string(text))
	config, _ := data.(*value.Map)
	return config.Map(b.Option)
}

// YAML writes entries as they would stand in a config file.
func (b Book) YAML(entries *value.Map) (string, error) {
	return yaml.Dump(value.MapOf(b.Option, entries), yaml.Options{Flow: yaml.FlowNever, SortKeys: true})
}

// Reset discards the edits, for an agent that has just read its config.
func (b Book) Reset(n *funcs.Node) error {
	if err := os.Remove(b.editsPath(n)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Outcome is what most of Salt's functions for schedules and beacons return.
func Outcome(ok bool, format string, args ...any) *value.Map {
	return value.MapOf("comment", fmt.Sprintf(format, args...), "result", ok)
}
