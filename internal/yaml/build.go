package yaml

import (
	"slices"
	"strings"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/brinemesh/brine/internal/value"
)

// anchorCharacters are those that libyaml allows, which are fewer than YAML 1.2's.
const anchorCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

// builder turns a syntax tree into values.
type builder struct {
	text    string
	explain bool // keep outlines and traps
	repeats bool // let a key be repeated
	traps   []Trap
	anchors map[*node]*built // nil while the node is being built
	aliased int
}

// built is a value, measured as if its aliases were written out.
type built struct {
	value        any
	outline      *outline
	size, height int
}

func (b *builder) build(n *node, depth int) (built, error) {
	if n.Kind == goyaml.AliasNode {
		return b.alias(n, depth)
	}
	if depth > value.MaxDepth {
		return built{}, fail(n, "%v", value.ErrTooDeep)
	}
	if n.Anchor == "" {
		return b.content(n, depth)
	}
	if strings.Trim(n.Anchor, anchorCharacters) != "" {
		return built{}, fail(n, "an anchor's name has only letters, digits, - and _; quote text that starts with &")
	}
	if done := b.anchors[n]; done != nil {
		return *done, nil
	}
	if b.anchors == nil {
		b.anchors = map[*node]*built{}
	}
	b.anchors[n] = nil
	done, err := b.content(n, depth)
	b.anchors[n] = &done
	return done, err
}

func (b *builder) alias(n *node, depth int) (built, error) {
	if done, begun := b.anchors[n.Alias]; begun && done == nil {
		return built{}, fail(n, "alias *%s is inside its own anchor", n.Value)
	}
	target, err := b.build(n.Alias, depth)
	b.aliased += target.size
	switch {
	case err != nil:
		return built{}, err
	case b.aliased > MaxAliased:
		return built{}, fail(n, "aliases stand for more than %d values", MaxAliased)
	case depth+target.height > value.MaxDepth:
		return built{}, fail(n, "%v", value.ErrTooDeep)
	}
	return target, nil
}

func (b *builder) content(n *node, depth int) (built, error) {
	if err := checkBrackets(n); err != nil {
		return built{}, err
	}
	tag := explicitTag(n)
	switch {
	case n.Kind == goyaml.ScalarNode:
		v, err := b.scalar(n, tag)
		return built{value: v, size: 1}, err
	case n.Kind == goyaml.MappingNode && (tag == "" || tag == "!!map" || tag == "!!omap"):
		return b.mapping(n, depth)
	case n.Kind == goyaml.MappingNode && tag == "!!set":
		set, err := b.mapping(n, depth)
		if err != nil {
			return built{}, err
		}
		return built{value: value.NewList(set.value.(*value.Map).Keys()...), size: set.size, height: 1}, nil
	case n.Kind == goyaml.SequenceNode && (tag == "" || tag == "!!seq"):
		return b.sequence(n, depth)
	case n.Kind == goyaml.SequenceNode && (tag == "!!omap" || tag == "!!pairs"):
		return b.pairs(n, depth)
	}
	return built{}, fail(n, "could not determine a constructor for the tag '%s'", tag)
}

// checkBrackets refuses what only YAML 1.2 allows in brackets, so that the
// argument [::1] stays text.
func checkBrackets(n *node) error {
	if n.Style&goyaml.FlowStyle == 0 {
		return nil
	}
	for _, child := range n.Content {
		if isPlain(child) && strings.HasPrefix(child.Value, ":") {
			return fail(child, "text in brackets cannot start with ':'; put it in quotes")
		}
	}
	return nil
}

func explicitTag(n *node) string {
	if n.Style&goyaml.TaggedStyle == 0 {
		return ""
	}
	return n.Tag
}

func isPlain(n *node) bool { return n.Kind == goyaml.ScalarNode && n.Style == 0 }

func (b *builder) scalar(n *node, tag string) (any, error) {
	var v any
	var err error
	switch {
	case tag != "":
		v, err = taggedScalar(tag, n.Value)
	case n.Tag == "!" && isPlain(n) && n.Value == "":
		v = ""
	case n.Tag == "!" || isPlain(n): // after a lone !, libyaml takes even quoted text as plain
		v, err = plainScalar(n.Value)
		if b.explain && err == nil {
			b.noteTrap(n, v)
		}
	default:
		v = n.Value
	}
	if err != nil {
		return nil, fail(n, "%v", err)
	}
	return v, nil
}

func (b *builder) collection(v any) built {
	c := built{value: v, size: 1}
	if b.explain {
		c.outline = &outline{}
	}
	return c
}

// add accounts for one member of a collection.
func (c *built) add(key any, at Position, item built) {
	c.size += item.size
	c.height = max(c.height, item.height+1)
	if c.outline != nil {
		c.outline.members.Set(key, member{at, item.outline})
	}
}

func (b *builder) sequence(n *node, depth int) (built, error) {
	items := make([]any, len(n.Content))
	list := b.collection(value.NewList(items...))
	for i, child := range n.Content {
		item, err := b.build(child, depth+1)
		if err != nil {
			return built{}, err
		}
		items[i] = item.value
		list.add(int64(i), Position{child.Line, child.Column}, item)
	}
	return list, nil
}

// pairs reads a list of one-key maps as a list of tuples.
func (b *builder) pairs(n *node, depth int) (built, error) {
	list, err := b.sequence(n, depth)
	if err != nil {
		return built{}, err
	}
	items, _ := value.Items(list.value)
	for i, item := range items {
		m, _ := item.(*value.Map)
		if m.Len() != 1 {
			return built{}, fail(n.Content[i], "each item of %s must be a mapping with one key", n.Tag)
		}
		key, v := m.At(0)
		items[i] = value.Tuple{key, v}
	}
	return list, nil
}

func (b *builder) mapping(n *node, depth int) (built, error) {
	m := value.NewMap(len(n.Content) / 2)
	own := b.collection(m)
	var sources []source
	for pair := range slices.Chunk(n.Content, 2) {
		if isMergeKey(pair[0]) {
			more, err := b.mergeSources(pair[1], depth)
			if err != nil {
				return built{}, err
			}
			sources = append(sources, more...)
			continue
		}
		key, err := b.key(pair[0], depth+1)
		if err != nil {
			return built{}, err
		}
		if m.Has(key) && b.repeats {
			key = value.Tuple{key, int64(m.Len())}
		} else if m.Has(key) {
			return built{}, fail(pair[0], "found conflicting ID '%s'", value.Str(key))
		}
		item, err := b.build(pair[1], depth+1)
		if err != nil {
			return built{}, err
		}
		m.Set(key, item.value)
		own.add(key, Position{pair[0].Line, pair[0].Column}, item)
	}
	if sources == nil {
		return own, nil
	}
	return b.merge(sources, own)
}

func (b *builder) key(n *node, depth int) (any, error) {
	if isPlain(n) && n.Value == "=" {
		return n.Value, nil
	}
	if isPlain(n) && n.Value == "" && !strings.HasSuffix(b.text[:offset(b.text, n.Line, n.Column)], "?") {
		return nil, fail(n, "did not find expected key before ':' (did a variable render as nothing?)")
	}
	key, err := b.build(n, depth)
	switch key.value.(type) {
	case *value.Map:
		return nil, fail(n, "found unacceptable key: a mapping cannot be a key (is this an unrendered {{ ... }}?)")
	case *value.List:
		return nil, fail(n, "found unacceptable key: a list cannot be a key")
	}
	return key.value, err
}
