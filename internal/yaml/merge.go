package yaml

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
)

// source is one mapping that a merge key brings in.
type source struct {
	built
	from *node
}

func isMergeKey(n *node) bool {
	return isPlain(n) && n.Value == "<<" || explicitTag(n) == "!!merge"
}

// mergeSources reads the value of a merge key. Salt takes a list's mappings
// last to first.
func (b *builder) mergeSources(n *node, depth int) ([]source, error) {
	all, err := b.build(n, depth+1)
	if err != nil {
		return nil, err
	}
	sources := []source{{all, n}}
	if list, ok := all.value.(*value.List); ok {
		sources = nil
		for i, item := range slices.Backward(list.Items) {
			one := built{value: item, size: all.size/len(list.Items) + 1, height: all.height - 1}
			one.outline = all.outline.member(int64(i)).inner
			sources = append(sources, source{one, n})
		}
	}
	for _, s := range sources {
		if _, ok := s.value.(*value.Map); !ok {
			return nil, fail(n, "expected a mapping or list of mappings for merging, but found %s", value.TypeName(s.value))
		}
	}
	return sources, nil
}

// merge puts the sources' keys in front of a mapping's own, which override
// them. As in Salt, two sources may not both supply a key.
func (b *builder) merge(sources []source, own built) (built, error) {
	local, m := own.value.(*value.Map), &value.Map{}
	for _, s := range sources {
		own.size += s.size
		own.height = max(own.height, s.height)
		for key, item := range s.value.(*value.Map).All() {
			if local.Has(key) {
				continue
			}
			if m.Has(key) {
				return built{}, fail(s.from, "found conflicting ID '%s' in two merged mappings", value.Str(key))
			}
			m.Set(key, item)
			if b.explain {
				own.outline.members.Set(key, s.outline.member(key))
			}
		}
	}
	m.Update(local)
	own.value = m
	return own, nil
}

func (o *outline) member(key any) member {
	if o == nil {
		return member{}
	}
	found, _ := o.members.Lookup(key)
	m, _ := found.(member)
	return m
}
