package modules

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/policy/funcs"
)

type fingerArgs struct {
	HashType string `arg:"hash_type" help:"The hash, if not that of the option hash_type."`
}

func keyFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("key.finger", "Return the fingerprint of the node's key, as salt-key -f shows it.", finger("minion.pub")),
		funcs.Define("key.finger_master", "Return the fingerprint of the key that the node knows as its master's.", finger("minion_master.pub")),
	}
}

// finger gives "" for a key that is not there yet, as Salt does.
func finger(file string) func(*funcs.Call, fingerArgs) (any, error) {
	return func(c *funcs.Call, a fingerArgs) (any, error) {
		key, err := os.ReadFile(filepath.Join(c.Opts.Text("pki_dir"), file))
		if errors.Is(err, fs.ErrNotExist) {
			return "", nil
		} else if err != nil {
			return nil, err
		}
		return saltcrypt.Fingerprint(string(key), cmp.Or(a.HashType, c.Opts.Text("hash_type")))
	}
}
