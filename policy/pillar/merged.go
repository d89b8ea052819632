package pillar

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/merge"
	"github.com/brinemesh/brine/policy/render"
)

// merged is data and, while explaining, what it was made of, weakest first.
type merged struct {
	data   *value.Map
	layers []layer
}

// layer is what one source said.
type layer struct {
	source string
	data   *value.Map
	// origin finds a path of data in a file. It may be nil.
	origin func(path ...any) (render.Position, bool)
}

// single wraps what one source said. The data is not changed afterwards.
func (r *run) single(source string, data *value.Map) merged {
	return r.located(source, data, nil)
}

func (r *run) located(source string, data *value.Map, origin func(...any) (render.Position, bool)) merged {
	if !r.explaining || data.Len() == 0 {
		return merged{data: data}
	}
	return merged{data, []layer{{source, copyOf(data), origin}}}
}

func (m merged) copy() merged { return merged{copyOf(m.data), slices.Clone(m.layers)} }

// merge lays a copy of next over m, by the configured strategy.
func (r *run) merge(m *merged, next merged) {
	merge.Into(m.data, copyOf(next.data), r.strategy, r.mergeLists)
	m.layers = append(m.layers, next.layers...)
}

// replace moves the top-level keys of next into m.
func (m *merged) replace(next merged) {
	m.data.Update(next.data)
	m.layers = append(m.layers, next.layers...)
}

// under returns m nested below keys.
func (m merged) under(keys []string) merged {
	nest := func(data *value.Map) *value.Map {
		for _, key := range slices.Backward(keys) {
			data = value.MapOf(key, data)
		}
		return data
	}
	nested := merged{data: nest(m.data)}
	for _, l := range m.layers {
		nested.layers = append(nested.layers, layer{l.source, nest(l.data), func(path ...any) (render.Position, bool) {
			return l.locate(path[min(len(keys), len(path)):])
		}})
	}
	return nested
}

func (l layer) locate(path []any) (render.Position, bool) {
	if l.origin == nil {
		return render.Position{}, false
	}
	return l.origin(path...)
}
