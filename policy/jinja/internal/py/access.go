package py

import (
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

type methodTables struct{ text, markup, bytes, list, sequence, dict, set, number Table }

// methods is a function, not a variable, because methods look up methods.
func methods() *methodTables {
	tablesOnce.Do(func() {
		text := slices.Concat(stringMethods(), splitMethods(), caseMethods())
		tables = methodTables{
			text: NewTable(text), markup: NewTable(markupMethods(text)), bytes: NewTable(bytesMethods(text)),
			list: NewTable(sequenceMethods(), listMethods()), sequence: NewTable(sequenceMethods()),
			dict: NewTable(dictMethods()), set: NewTable(setMethods()), number: NewTable(numberMethods()),
		}
	})
	return &tables
}

var (
	tablesOnce sync.Once
	tables     methodTables
)

// Selector is the name of an attribute, with the common methods of that name
// looked up in advance.
type Selector struct {
	name             string
	key              any
	text, list, dict *Builtin
}

// NewSelector prepares a name.
func NewSelector(name string) *Selector {
	t := methods()
	return &Selector{name, name, t.text[name], t.list[name], t.dict[name]}
}

// Method returns the method that a value of a builtin type has, or nil.
func (s *Selector) Method(of any) *Builtin {
	switch of := of.(type) {
	case *value.Map:
		if s.name != "move_to_end" || of.Ordered {
			return s.dict
		}
	case string:
		return s.text
	case *value.List:
		return s.list
	case Markup:
		return tables.markup[s.name]
	case []byte:
		return tables.bytes[s.name]
	case value.Tuple:
		return tables.sequence[s.name]
	case *View:
		if of.indexable() {
			return tables.sequence[s.name]
		}
	case *Set:
		return tables.set[s.name]
	case int64, float64:
		return tables.number[s.name]
	}
	return nil
}

// Attr is Python's getattr.
func (s *Selector) Attr(r *Run, of any) (any, bool) {
	if m := s.Method(of); m != nil {
		return &Bound{m, of}, true
	}
	switch of := of.(type) {
	case *Undefined:
		panic(of.Error())
	case Object:
		return of.Attr(r, s.name)
	case *Builtin: // the methods of the type, as in dict.fromkeys(keys) and dict.items(d)
		isType := of.Name == "dict" || of.Name == "odict"
		if s.name == "fromkeys" {
			return &Bound{s.dict, r.Dict(0)}, isType
		}
		return s.dict, isType && s.dict != nil
	case *View:
		if i := slices.Index(of.Fields, s.name); i >= 0 {
			return of.Items[i], true
		}
	}
	return nil, false
}

// Get is Jinja's x.name: the attribute, or else the item.
func (s *Selector) Get(r *Run, of any) any {
	if m, ok := of.(*value.Map); ok && s.dict == nil {
		if v, ok := m.Lookup(s.key); ok {
			return v
		}
	} else if v, ok := s.Attr(r, of); ok {
		return v
	}
	return r.Missing(of, s.key)
}

// Through is Get for a step on the way to something else. It spares
// salt.module.function the search for a module of that name.
func (s *Selector) Through(r *Run, of any) any {
	if table, ok := of.(*Salt); ok && table.Module == "" {
		return &Salt{s.name}
	}
	return s.Get(r, of)
}

// Item is Jinja's x[key]: the item, or else the attribute.
func (r *Run) Item(of, key any) any {
	if v, ok := r.Subscript(of, key); ok {
		return v
	}
	if name, ok := Text(key); ok {
		if v, ok := NewSelector(name).Attr(r, of); ok {
			return v
		}
	}
	return r.Missing(of, key)
}

// Subscript is Python's x[key]; it reports false where that would raise.
func (r *Run) Subscript(of, key any) (any, bool) {
	switch of := of.(type) {
	case *value.Map:
		if key, ok := r.hashable(key, 0); ok {
			return of.Lookup(key)
		}
	case *Undefined:
		panic(of.Error())
	case *Salt:
		return of.function(r, r.Str(key))
	case string, Markup:
		s, _ := Text(of)
		if r.Scan(len(s)); isASCII(s) {
			if i, ok := position(key, len(s)); ok {
				return Like(of, s[i:i+1]), true
			}
		} else if c, ok := element([]rune(s), key); ok {
			return Like(of, string(c)), true
		}
	case []byte:
		c, ok := element(of, key)
		return int64(c), ok
	default:
		items, _ := Sequence(of)
		return element(items, key)
	}
	return nil, false
}

// Sequence returns the items of a list, tuple or range.
func Sequence(v any) ([]any, bool) {
	if view, ok := v.(*View); ok && view.indexable() {
		return view.Items, true
	}
	return value.Items(v)
}

func position(key any, length int) (int, bool) {
	i, ok := Index(key)
	if i < 0 {
		i += length
	}
	return i, ok && 0 <= i && i < length
}

func element[T any](items []T, key any) (item T, ok bool) {
	i, ok := position(key, len(items))
	if ok {
		item = items[i]
	}
	return item, ok
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// Slice is x[start:stop:step], where a bound may be nil.
func (r *Run) Slice(of, start, stop, step any) any {
	by := bound(step, 1)
	if by == 0 {
		panic(Errorf("slice step cannot be zero"))
	}
	if s, ok := Text(of); ok {
		if r.Scan(len(s)); by == 1 && isASCII(s) {
			from, to := sliceBounds(len(s), start, stop, 1)
			return Like(of, s[from:max(from, to)])
		}
		r.Step(len(s) / 8)
		return Like(of, r.Made(string(sliceOf([]rune(s), start, stop, by))))
	}
	if data, ok := of.([]byte); ok {
		r.Reserve(len(data))
		return sliceOf(data, start, stop, by)
	}
	items, ok := Sequence(of)
	if !ok {
		panic(TypeError("'%s' object cannot be sliced", of))
	}
	if view, ok := of.(*View); ok && view.Kind == "range" {
		from, to := sliceBounds(len(items), start, stop, by)
		first, stride := view.bounds[0], view.bounds[2]
		return r.Range(first+int64(from)*stride, first+int64(to)*stride, int64(by)*stride)
	}
	list := r.List(sliceOf(items, start, stop, by))
	if _, ok := of.(*value.List); ok {
		return list
	}
	return value.Tuple(list.Items)
}

func bound(v any, fallback int) int {
	if v == nil {
		return fallback
	}
	i, ok := Index(v)
	if !ok {
		panic(TypeError("slice indices must be integers or None, not %s", v))
	}
	return i
}

func sliceBounds(length int, start, stop any, step int) (from, to int) {
	low, high := 0, length
	if step < 0 {
		low, high = -1, length-1
	}
	clamp := func(v any, fallback int) int {
		i := bound(v, fallback)
		if v != nil && i < 0 {
			i += length
		}
		return max(low, min(i, high))
	}
	if step < 0 {
		return clamp(start, high), clamp(stop, low)
	}
	return clamp(start, low), clamp(stop, high)
}

func sliceOf[T any](items []T, start, stop any, step int) []T {
	from, to := sliceBounds(len(items), start, stop, step)
	out := make([]T, 0, max(0, (to-from)/step+1))
	for i := from; step > 0 && i < to || step < 0 && i > to; i += step {
		out = append(out, items[i])
	}
	return out
}
