// Package saltcache reads what a salt-master has cached of its minions.
package saltcache

import (
	"io"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/value"
)

// maxCacheFile bounds one of Salt's cache files, which up to 3007 hold a pillar too.
const maxCacheFile = 64 << 20

// Read gives the grains and the mine that a salt-master has cached for a minion.
// What is missing or damaged is nil: the minion sends both again.
func Read(cachedir, id string) (grains, mine *value.Map) {
	root, err := os.OpenRoot(cachedir)
	if err != nil {
		return nil, nil
	}
	defer root.Close()
	// Salt 3008 has a folder for each bank, and earlier releases one for each minion.
	if grains = readCache(root, "grains", id+".p"); grains == nil {
		grains = readCache(root, "minions", id, "data.p").Map("grains")
	}
	if mine = readCache(root, "mine", id+".p"); mine == nil {
		mine = readCache(root, "minions", id, "mine.p")
	}
	return grains, mine
}

func readCache(root *os.Root, path ...string) *value.Map {
	file, err := root.Open(filepath.Join(path...))
	if err != nil {
		return nil
	}
	defer file.Close()
	packed, _ := io.ReadAll(io.LimitReader(file, maxCacheFile)) // a part does not unpack
	if data, err := value.Packed(packed).Map(); err == nil && data.Len() > 0 {
		return data
	}
	return nil
}
