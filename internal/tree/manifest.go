package tree

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"github.com/brinemesh/brine/internal/value"
)

// Limits on a tree.
const (
	MaxEntries  = 500_000  // files, folders and links, over all environments
	MaxFileSize = 16 << 30 // bytes
	MaxPath     = 4096     // bytes

	maxManifest = 256 << 20 // bytes, unpacked
)

const version = 1

// manifest is a tree's stored form, which is CBOR in a zstd frame.
type manifest struct {
	Version  int          `cbor:"1,keyasint"`
	Envs     []Env        `cbor:"2,keyasint,omitempty"`
	Options  value.Packed `cbor:"3,keyasint,omitempty"`
	Packs    []pack       `cbor:"4,keyasint,omitempty"`
	Contents []placement  `cbor:"5,keyasint,omitempty"`
}

type pack struct {
	Hash string `cbor:"1,keyasint"`
	Size int    `cbor:"2,keyasint"` // unpacked
}

// placement is a content whose packs are given as indexes into manifest.Packs.
type placement struct {
	Sum    Sum   `cbor:"1,keyasint"`
	Size   int64 `cbor:"2,keyasint,omitempty"`
	Packs  []int `cbor:"3,keyasint,omitempty"`
	Offset int   `cbor:"4,keyasint,omitempty"`
}

// content says where a file's bytes lie: at an offset in one pack, or filling
// several, of which all but the last hold exactly PackSize.
type content struct {
	size   int64
	packs  []pack
	offset int
}

// span returns the bounds of the content's part of its i-th pack.
func (c content) span(i int) (start, end int) {
	return c.offset, c.offset + int(min(c.size-int64(i)*PackSize, PackSize))
}

func encode(t *Tree) ([]byte, error) {
	m := manifest{Version: version, Envs: t.envs, Options: t.options}
	index := map[pack]int{}
	for sum := range sums(t.envs) {
		c := t.contents[sum]
		place := placement{Sum: sum, Size: c.size, Offset: c.offset}
		for _, p := range c.packs {
			if _, seen := index[p]; !seen {
				index[p] = len(m.Packs)
				m.Packs = append(m.Packs, p)
			}
			place.Packs = append(place.Packs, index[p])
		}
		m.Contents = append(m.Contents, place)
	}
	data, err := cbor.Marshal(m)
	if len(data) > maxManifest {
		return nil, fmt.Errorf("the list of files is larger than %d MiB", maxManifest>>20)
	}
	return data, err
}

func decode(data []byte) (*Tree, error) {
	// File names need not be UTF-8.
	mode, err := cbor.DecOptions{MaxArrayElements: 2 * MaxEntries, UTF8: cbor.UTF8DecodeInvalid}.DecMode()
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := mode.Unmarshal(data, &m); err != nil {
		return nil, err
	}
	if m.Version != version {
		return nil, fmt.Errorf("its format is version %d, and this release reads version %d: upgrade Brine here", m.Version, version)
	}
	t := &Tree{envs: m.Envs, options: m.Options, contents: make(map[Sum]content, len(m.Contents))}
	for _, place := range m.Contents {
		if t.contents[place.Sum], err = place.resolve(m.Packs); err != nil {
			return nil, err
		}
	}
	return t, t.check()
}

func (p placement) resolve(packs []pack) (content, error) {
	misplaced := errors.New("a file lies outside its packs")
	if p.Size < 0 || p.Size > MaxFileSize || p.Offset < 0 || p.Offset > PackSize || int64(len(p.Packs)) != (p.Size+PackSize-1)/PackSize {
		return content{}, misplaced
	}
	c := content{size: p.Size, offset: p.Offset}
	for i, index := range p.Packs {
		if index < 0 || index >= len(packs) {
			return content{}, misplaced
		}
		if _, end := c.span(i); end > packs[index].Size || packs[index].Size > PackSize || !ValidHash(packs[index].Hash) {
			return content{}, misplaced
		}
		c.packs = append(c.packs, packs[index])
	}
	return c, nil
}

// check holds a tree to what its readers rely on.
func (t *Tree) check() error {
	total := 0
	for _, env := range t.envs {
		if total += len(env.Entries); total > MaxEntries {
			return fmt.Errorf("a tree holds at most %d files and folders", MaxEntries)
		}
		for i, e := range env.Entries {
			_, stored := t.contents[e.Sum]
			switch {
			case !ValidPath(e.Path):
				return fmt.Errorf("%.200q is not a path inside a tree", e.Path)
			case i > 0 && compare(env.Entries[i-1], e) >= 0:
				return fmt.Errorf("%s is out of order", e.Path)
			case e.IsFile() && !stored:
				return fmt.Errorf("%s has no content", e.Path)
			}
		}
	}
	return nil
}

// ValidPath reports whether name is clean, relative and inside its tree.
func ValidPath(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return first != "" && first != "." && first != ".." && len(name) <= MaxPath &&
		path.Clean(name) == name && !strings.Contains(name, "\x00")
}
