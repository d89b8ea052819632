package compile

import (
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/render"
)

// Chunk is one call of a state function.
type Chunk struct {
	ID, Name         string
	Module, Function string
	SLS, Env         string
	// Low is Salt's low data: the arguments, the requisites and the fields
	// above. Chunks share its values, so copy one before changing it.
	Low *value.Map

	state *state
	decl  *decl
	entry *place // the item of names that the chunk came from, if any
}

// Tag is the chunk's key in the result of a run.
func (c *Chunk) Tag() string {
	return c.Module + "_|-" + c.ID + "_|-" + c.Name + "_|-" + c.Function
}

// Position is where the chunk's function is declared.
func (c *Chunk) Position() render.Position { return c.placeOfFunction().position() }

// PositionOf is where an argument got its value, which may be in an extend or a
// used state. Further steps lead into the value.
func (c *Chunk) PositionOf(key string, steps ...any) render.Position {
	return c.placeOf(key).child(steps...).position()
}

// Problem blames an argument of the chunk or, if key is "", its function.
func (c *Chunk) Problem(key, message string) *Problem {
	if key == "" {
		return &Problem{Message: message, at: c.placeOfFunction()}
	}
	return &Problem{Message: message, at: c.placeOf(key)}
}

func (c *Chunk) placeOfFunction() place {
	for _, a := range c.decl.args {
		if a.item == c.Function {
			return a.place()
		}
	}
	return c.decl.at
}

func (c *Chunk) placeOf(key string) place {
	if c.entry != nil && key == "name" {
		return *c.entry
	}
	for _, a := range slices.Backward(c.decl.args) {
		if m, _ := a.item.(*value.Map); m.Has(key) {
			own, _ := m.Lookup(key)
			if c.entry == nil || value.Equal(own, c.Low.Get(key)) {
				return a.place().child(key)
			}
		}
	}
	switch {
	case c.entry != nil:
		return *c.entry
	case key == "name":
		return c.state.at
	}
	return c.decl.at
}

// chunks makes one chunk of a declaration, or one for each of its names.
func chunks(s *state, d *decl, problems *Problems) []*Chunk {
	low, function := lowData(s, d)
	if function == "" { // only an _in requisite with the wrong module made d
		return nil
	}
	var made []*Chunk
	byName := map[string]int{}
	for _, a := range d.args {
		m, _ := a.item.(*value.Map)
		entries, _ := value.Items(m.Get("names"))
		for i, entry := range entries {
			at, own := a.place().child("names", i), low.Clone()
			if !applyName(own, entry) {
				problems.add(at, "The entry %s of 'names' in %s must be a name, or a name with a list of arguments", value.Repr(entry), s)
				continue
			}
			c := newChunk(s, d, own, function)
			c.entry = &at
			if earlier, ok := byName[c.Name]; ok {
				made[earlier] = c
			} else {
				byName[c.Name], made = len(made), append(made, c)
			}
		}
	}
	if made == nil {
		return []*Chunk{newChunk(s, d, low, function)}
	}
	for i, c := range made {
		c.Low.Set("name_order", int64(i+1))
	}
	return made
}

func lowData(s *state, d *decl) (low *value.Map, function string) {
	low = value.NewMap(len(d.args) + 6)
	low.Set("state", d.module)
	low.Set("name", s.id)
	low.Set("__sls__", s.sls)
	low.Set("__env__", s.env)
	if s.includer != nil {
		low.Set("__sls_included_from__", s.includer.names())
	}
	low.Set("__id__", s.id)
	for _, a := range d.args {
		if name, ok := a.item.(string); ok {
			function = name
		}
		m, _ := a.item.(*value.Map)
		for key, v := range m.All() {
			if _, isText := v.(string); key == "name" && !isText {
				v = s.id
			}
			if key != "names" && key != "state" {
				low.Set(key, v)
			}
		}
	}
	return low, function
}

// applyName lays an entry of names over low data, and reports whether it is one.
func applyName(low *value.Map, entry any) bool {
	m, isMap := entry.(*value.Map)
	if !isMap {
		low.Set("name", entry)
		return !isList(entry)
	}
	if m.Len() == 0 {
		return false
	}
	name, body := m.At(0)
	low.Set("name", name)
	args, ok := value.Items(body)
	for _, a := range args {
		more, isMap := a.(*value.Map)
		low.Update(more)
		ok = ok && isMap
	}
	return ok
}

func newChunk(s *state, d *decl, low *value.Map, function string) *Chunk {
	low.Set("fun", function)
	text := func(key string) string { return value.Str(low.Get(key)) }
	return &Chunk{
		ID: text("__id__"), Name: text("name"), Module: text("state"), Function: function,
		SLS: text("__sls__"), Env: text("__env__"), Low: low, state: s, decl: d,
	}
}

// watchAsRequire is for a module that cannot react to a change.
func (c *Chunk) watchAsRequire() {
	for _, pair := range [][2]Kind{{Watch, Require}, {WatchAny, RequireAny}} {
		if watched, ok := c.Low.Delete(pair[0].String()); ok {
			more, _ := value.Items(watched)
			required, _ := value.Items(c.Low.Get(pair[1].String()))
			c.Low.Set(pair[1].String(), value.NewList(slices.Concat(required, more)...))
		}
	}
}
