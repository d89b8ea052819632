//go:build !unix

package daemon

import "github.com/brinemesh/brine/internal/saltconf"

func becomeUser(*saltconf.Master, string, ...string) error { return nil } // the config warns of another user
