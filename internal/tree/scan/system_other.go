//go:build !linux

package scan

import "io/fs"

func (*signature) addSystem(fs.FileInfo) {}

// watcher sees nothing here, so every scan walks the folders.
type watcher struct{}

func (*watcher) drain() (quiet bool)     { return false }
func (*watcher) begin()                  {}
func (*watcher) add(string, uint64) bool { return false }
func (*watcher) end()                    {}
func (*watcher) close()                  {}
