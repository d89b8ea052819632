//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/brinemesh/brine/testbed/simminion"
)

// saltTuning is what Salt's manual advises for a large fleet, short of keeping no results or no grains.
func saltTuning() []any {
	if e := os.Getenv("TUNE"); e != "" {
		out := []any{"worker_threads", 3}
		for _, kv := range strings.Split(e, ",") {
			k, v, _ := strings.Cut(kv, "=")
			if v == "false" {
				out = append(out, k, false)
				continue
			}
			out = append(out, k, v)
		}
		return out
	}
	return []any{
		"worker_threads", max(3, runtime.NumCPU()*3/2),
		"keys.cache_driver", "mmap_key",
		"cache", "mmap_cache",
	}
}

// configure writes the master's config, and files the keys of some minions as accepted.
func (s side) configure(ctx context.Context, minions []*simminion.Minion, options ...any) error {
	if s.tuned && len(minions) > 0 && slices.Contains(saltTuning(), "mmap_key") {
		if err := errors.Join(s.ConfigureMaster(), s.Accept(minions...), os.MkdirAll(s.Join("cache", "proc"), 0o755)); err != nil {
			return err
		}
		if out, err := s.Command(ctx, s.tool("salt-run"), "pki.migrate_to_mmap").CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %.1000s", err, out)
		}
	}
	if s.tuned {
		options = slices.Concat(saltTuning(), options)
	}
	return errors.Join(s.ConfigureMaster(options...), s.Accept(minions...))
}
