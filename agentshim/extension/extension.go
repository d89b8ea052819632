// Package extension runs a tree's own modules, states, grains, returners and beacons:
// Python through a small shim, and any other program that speaks the shim's protocol, which
// docs/reference/extensions.md describes.
//
// The functions in [Funcs] copy extensions from the tree to the folder
// extension_modules, and note in a manifest what they offer. [Attach] and [States]
// read only that manifest, so no program starts until one of its functions is called.
package extension

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

const (
	// version is that of the protocol and of the manifest.
	version      = 1
	manifestFile = "brine-manifest.json"
	// PluginSuffix ends the name of an extension that is a program.
	PluginSuffix = ".plugin"
	// python stands for the shim, where a program is otherwise named by its path in the folder.
	python = "python"
	// loadTimeout bounds a program's description of itself, and its grains.
	loadTimeout = time.Minute
)

// manifest is what the extensions in a folder offer.
type manifest struct {
	Version   int              `json:"version"`
	Modules   map[string]offer `json:"modules"`
	States    map[string]offer `json:"states"`
	Returners map[string]offer `json:"returners"`
	Beacons   map[string]offer `json:"beacons"`
	// Faults tells why a file offers nothing.
	Faults map[string]string `json:"faults"`
}

// offer is one function.
type offer struct {
	Program string `json:"program"`
	Doc     string `json:"doc"`
}

func folderOf(opts *value.Map) string {
	if dir := opts.Text("extension_modules"); dir != "" {
		return dir
	}
	return filepath.Join(opts.Text("cachedir"), "extmods")
}

// programs lists those that serve some kinds of extension.
func programs(dir string, kinds ...string) (found []string) {
	hasPython := false
	for _, kind := range kinds {
		entries, _ := os.ReadDir(filepath.Join(dir, kind)) // most hosts have none
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), PluginSuffix) {
				found = append(found, kind+"/"+entry.Name())
			}
			hasPython = hasPython || strings.HasSuffix(entry.Name(), ".py") || entry.IsDir() && entry.Name() != "__pycache__"
		}
	}
	if hasPython {
		found = append(found, python)
	}
	return found
}

// readManifest makes one if there is none, as in a folder that a minion filled.
func readManifest(c *funcs.Call) *manifest {
	var m manifest
	text, _ := os.ReadFile(filepath.Join(folderOf(c.Opts), manifestFile))
	if json.Unmarshal(text, &m) == nil && m.Version == version {
		return &m
	}
	return describe(c)
}

// describe asks every program what it offers, and writes the manifest.
func describe(c *funcs.Call) *manifest {
	dir, m := folderOf(c.Opts), &manifest{Version: version, Faults: map[string]string{}}
	byKind := map[string]*map[string]offer{"modules": &m.Modules, "states": &m.States, "returners": &m.Returners, "beacons": &m.Beacons}
	for _, offers := range byKind {
		*offers = map[string]offer{}
	}
	all := programs(dir, "modules", "states", "returners", "beacons")
	c = c.Apart()
	var cancel context.CancelFunc
	c.Ctx, cancel = context.WithTimeout(c.Ctx, loadTimeout)
	defer cancel()
	for _, program := range all {
		answer, err := ask(c, program, value.MapOf("op", "describe"), nil)
		if err != nil {
			m.Faults[program] = err.Error()
		}
		offered, _ := answer.(*value.Map)
		for kind, into := range byKind {
			for name, doc := range offered.Map(kind).All() {
				(*into)[value.Str(name)] = offer{program, value.Str(doc)}
			}
		}
		for file, reason := range offered.Map("faults").All() {
			m.Faults[value.Str(file)] = value.Str(reason)
		}
	}
	for file, reason := range m.Faults {
		c.Logger().Warn("An extension did not load", "extension", file, "error", reason)
	}
	if all != nil && c.Ctx.Err() == nil {
		text, _ := json.Marshal(m) // it is all text
		if err := datadir.WriteFile(filepath.Join(dir, manifestFile), text, 0o600); err != nil {
			c.Logger().Warn("What the extensions offer could not be noted", "error", err)
		}
	}
	return m
}

type anyArgs struct {
	Args   []any      `arg:"args,rest" help:"For the extension."`
	Kwargs *value.Map `arg:"kwargs,kwargs" help:"For the extension."`
}

// Attach adds the extensions' functions to the table of c's node, where they win
// over the agent's own.
func Attach(c *funcs.Call) {
	var all []*funcs.Func
	for name, o := range readManifest(c).Modules {
		f := funcs.Define(name, o.Doc, func(c *funcs.Call, a anyArgs) (any, error) {
			return ask(c, o.Program, value.MapOf("op", "call", "function", name, "args", a.Args, "kwargs", a.Kwargs, "job", c.Published.Clone()), nil)
		})
		f.Foreign, all = true, append(all, f)
	}
	if all != nil {
		c.Table = c.Table.With(all)
	}
}

// Grains returns what the extensions add to a host's core grains. As in Salt,
// one that fails is logged and passed over.
func Grains(ctx context.Context, opts, core *value.Map) *value.Map {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	node := &funcs.Node{Opts: opts, Grains: core, Table: funcs.NewTable(), Log: slog.Default()}
	c, all := node.NewCall(ctx), &value.Map{}
	for _, program := range programs(folderOf(opts), "grains") {
		answer, err := ask(c, program, value.MapOf("op", "grains"), nil)
		more, isDict := answer.(*value.Map)
		if err == nil && !isDict {
			err = fmt.Errorf("it gave a %s, not a dict", value.TypeName(answer))
		}
		if err != nil {
			c.Logger().Warn("An extension gave no grains", "extension", program, "error", err)
		}
		all.Update(more)
	}
	poolOf(c).StopAll()
	return all
}
