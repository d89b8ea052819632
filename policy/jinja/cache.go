package jinja

import (
	"github.com/brinemesh/brine/internal/lru"
	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

const (
	cacheBytes   = 128 << 20
	bytesPerNode = 128 // what a node of the tree costs once it is compiled
)

// Cache keeps compiled templates by their content, so a file that is the same
// in many revisions or environments compiles once. It holds about 128 MiB at
// most, and is safe for concurrent use.
type Cache struct {
	programs *lru.Cache[source, *program]
}

type source struct {
	text    string
	options Syntax
	guided  bool
}

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{lru.New[source, *program](cacheBytes)} }

// program compiles a source unless it is cached. A nil cache keeps nothing.
func (c *Cache) program(src source) (*program, error) {
	if c != nil {
		if p, ok := c.programs.Get(src); ok {
			return p, nil
		}
	}
	tree, err := syntax.Parse(src.text, src.options)
	if err != nil {
		return nil, err
	}
	p, err := compile(tree, src.guided)
	if err == nil && c != nil {
		c.programs.Put(src, p, len(src.text)+(p.nodes+1)*bytesPerNode)
	}
	return p, err
}
