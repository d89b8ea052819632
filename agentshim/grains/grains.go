// Package grains gathers the facts about a host, under Salt's names. It reads
// files where Salt runs programs, and so takes a few milliseconds. Start at
// [Collect].
package grains

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/extension"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/merge"
)

// Collect returns the host's grains, overlaid by those of its extensions, the file
// "grains" in configDir and the option "grains" in turn. opts is the minion's configuration.
func Collect(ctx context.Context, opts *value.Map, configDir string) (*value.Map, error) {
	if value.Truthy(opts.Get("skip_grains")) {
		return &value.Map{}, nil
	}
	static, err := ReadFile(filepath.Join(configDir, "grains"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	h := &host{root: os.DirFS("/"), opts: opts, grains: value.NewMap(96)}
	for _, gather := range []func(context.Context){h.system, h.hardware, h.network, h.names, h.process} {
		gather(ctx)
	}
	h.grains.Update(Identity(opts))
	h.overlay(extension.Grains(ctx, opts, h.grains))
	h.overlay(static)
	for _, name := range h.grains.Keys() {
		if h.blocked(value.Str(name)) {
			h.grains.Delete(name)
		}
	}
	h.overlay(value.Copy(opts.Map("grains").Clone()).(*value.Map))
	return h.grains, ctx.Err()
}

// Identity returns the grains that follow from the configuration alone.
func Identity(opts *value.Map) *value.Map {
	sum := sha256.Sum256([]byte(opts.Text("id")))
	return value.MapOf(
		"id", opts.Text("id"),
		"master", opts.Get("master"),
		"server_id", binary.BigEndian.Uint32(sum[len(sum)-4:])%(1<<31),
		// Trees choose between idioms by these two: they name what Brine follows.
		"saltversion", funcs.SaltVersion,
		"saltversioninfo", funcs.SaltVersionInfo(),
		"pythonversion", []any{3, 11, 0, "final", 0},
	)
}

// ReadFile reads a YAML or JSON file of grains.
func ReadFile(path string) (*value.Map, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data, err := yaml.Load(textfile.Clean(text))
	if err != nil {
		return nil, fmt.Errorf("read grains from %s: %w", path, err)
	}
	grains, ok := data.(*value.Map)
	if !ok && data != nil {
		return nil, fmt.Errorf("read grains from %s: expected names with values, found a %s", path, value.TypeName(data))
	}
	return grains.Clone(), nil
}

// host gathers grains. What cannot be read on a host is left out, as in Salt.
type host struct {
	root   fs.FS
	opts   *value.Map
	grains *value.Map
}

func (h *host) set(pairs ...any) { h.grains.Update(value.MapOf(pairs...)) }

func (h *host) read(path string) string {
	text, _ := fs.ReadFile(h.root, path)
	return strings.TrimSpace(string(text))
}

func (h *host) exists(path string) bool {
	_, err := fs.Stat(h.root, path)
	return err == nil
}

func (h *host) overlay(more *value.Map) {
	if value.Truthy(h.opts.Get("grains_deep_merge")) {
		merge.Update(h.grains, more, false)
	} else {
		h.grains.Update(more)
	}
}

// blocked applies grains_blacklist, whose entries are globs or expressions.
func (h *host) blocked(name string) bool {
	return slices.ContainsFunc(value.Strings(h.opts.Get("grains_blacklist")), func(pattern string) bool {
		if glob.Match(pattern, name) {
			return true
		}
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return false // a glob need not be an expression too
		}
		match, _ := re.FullMatch(name)
		return match != nil
	})
}
