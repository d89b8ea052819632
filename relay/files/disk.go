package files

import (
	"container/list"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/tree"
)

const (
	blockSize = 4096 // the least that a file costs
	// heldName lists the held blobs, so that they are safe from the first moment
	// after a restart.
	heldName   = "held"
	heldHeader = "brine-held-1"
	partSuffix = ".part"
)

// disk is a folder of blobs, each named by its hash. It drops the least
// recently used to stay within its bound, but never one that is held or wanted.
// Callers do not read or write one blob from two goroutines at once.
type disk struct {
	dir      string
	maxBytes int64

	mu           sync.Mutex
	used         int64
	recent       list.List // of *stored, newest first
	blobs        map[string]*list.Element
	held, wanted map[string]bool
	full         bool // the latest write failed
}

type stored struct {
	hash     string
	cost     int64
	verified bool // written or read by this process
}

func costOf(size int64) int64 { return (size/blockSize + 1) * blockSize }

func openDisk(dir string, maxBytes int64) (*disk, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var found []fs.FileInfo
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), partSuffix) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // left by a crash; harmless if it stays
		} else if info, err := entry.Info(); err == nil && tree.ValidHash(entry.Name()) {
			found = append(found, info)
		}
	}
	slices.SortFunc(found, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	d := &disk{dir: dir, maxBytes: maxBytes, blobs: map[string]*list.Element{}}
	for _, info := range found {
		d.add(&stored{hash: info.Name(), cost: costOf(info.Size())})
	}
	// Without the list, nothing is held until the next Hold.
	text, _ := os.ReadFile(filepath.Join(dir, heldName))
	if words := strings.Fields(string(text)); len(words) > 0 && words[0] == heldHeader {
		d.held = setOf(words[1:])
	}
	d.makeRoom(0)
	return d, nil
}

func setOf(hashes []string) map[string]bool {
	set := make(map[string]bool, len(hashes))
	for _, hash := range hashes {
		set[hash] = true
	}
	return set
}

func (d *disk) add(blob *stored) {
	d.blobs[blob.hash] = d.recent.PushFront(blob)
	d.used += blob.cost
}

func (d *disk) drop(hash string) {
	if e, ok := d.blobs[hash]; ok {
		d.used -= d.recent.Remove(e).(*stored).cost
		delete(d.blobs, hash)
		_ = os.Remove(filepath.Join(d.dir, hash)) // if it stays, the next start finds it
	}
}

func (d *disk) makeRoom(cost int64) bool {
	for e := d.recent.Back(); e != nil && d.used+cost > d.maxBytes; {
		hash := e.Value.(*stored).hash
		if e = e.Prev(); !d.held[hash] && !d.wanted[hash] {
			d.drop(hash)
		}
	}
	return d.used+cost <= d.maxBytes
}

func (d *disk) verified(hash string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	e, ok := d.blobs[hash]
	return ok && e.Value.(*stored).verified
}

// worthFetching reports whether a blob is absent and could be kept.
func (d *disk) worthFetching(hash string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.blobs[hash] == nil && !d.full
}

// read returns a blob if it is here and intact, and drops it if it is damaged.
func (d *disk) read(hash string) ([]byte, bool) {
	blob, err := os.ReadFile(filepath.Join(d.dir, hash))
	intact := err == nil && tree.HashOf(blob) == hash
	d.mu.Lock()
	defer d.mu.Unlock()
	e, known := d.blobs[hash]
	switch {
	case intact && known:
		e.Value.(*stored).verified = true
		d.recent.MoveToFront(e)
		return blob, true
	case err == nil || errors.Is(err, fs.ErrNotExist):
		d.drop(hash)
	}
	return nil, false
}

func (d *disk) write(hash string, blob []byte) error {
	entry := &stored{hash: hash, cost: costOf(int64(len(blob))), verified: true}
	if err := d.reserve(entry); err != nil {
		return err
	}
	err := writeFile(filepath.Join(d.dir, hash), blob)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.used -= entry.cost
	if d.full = err != nil; err == nil {
		d.add(entry)
	}
	return err
}

func (d *disk) reserve(entry *stored) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.drop(entry.hash)
	if !d.makeRoom(entry.cost) {
		d.full = true
		return fmt.Errorf("the state trees need more than the %d MiB that %s may hold: raise the relay's limit, or publish less", d.maxBytes>>20, d.dir)
	}
	d.used += entry.cost
	return nil
}

// want protects the blobs of a tree that is about to be held.
func (d *disk) want(hashes []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.wanted = setOf(hashes)
}

// hold makes hashes the only protected blobs, and their names durable.
func (d *disk) hold(hashes []string) error {
	text := heldHeader + "\n" + strings.Join(hashes, "\n") + "\n"
	if err := writeFile(filepath.Join(d.dir, heldName), []byte(text)); err != nil {
		return err
	}
	d.mu.Lock()
	d.held, d.wanted, d.full = setOf(hashes), nil, false
	d.mu.Unlock()
	folder, err := os.Open(d.dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func writeFile(name string, data []byte) error {
	f, err := os.OpenFile(name+partSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), name)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // the first error is the one to report
	}
	return err
}
