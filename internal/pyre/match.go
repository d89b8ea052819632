package pyre

import (
	"fmt"
	"time"

	"github.com/dlclark/regexp2"
)

// Match is one match. Group 0 is the whole of it.
type Match struct {
	re    *Regexp
	text  string
	spans [][2]int
}

// Span returns where a group starts and ends, or -1 twice if it took no part.
func (m *Match) Span(group int) (start, end int) { return m.spans[group][0], m.spans[group][1] }

// Group returns the text of a group, and whether it took part in the match.
func (m *Match) Group(group int) (string, bool) {
	start, end := m.Span(group)
	if start < 0 {
		return "", false
	}
	return m.text[start:end], true
}

// Groups is Python's groups(): a string or nil for each group from 1.
func (m *Match) Groups() []any {
	groups := make([]any, len(m.spans)-1)
	for i := range groups {
		if s, ok := m.Group(i + 1); ok {
			groups[i] = s
		}
	}
	return groups
}

// subject is a text as the engine wants it, with the way back to bytes.
type subject struct {
	text    string
	runes   []rune
	offsets []int // of each rune and of the end; nil if a rune is a byte
}

func newSubject(text string) subject {
	s := subject{text: text, runes: []rune(text)}
	if len(s.runes) != len(text) {
		s.offsets = make([]int, 0, len(s.runes)+1)
		for i := range text {
			s.offsets = append(s.offsets, i)
		}
		s.offsets = append(s.offsets, len(text))
	}
	return s
}

func (s subject) offset(i int) int {
	if s.offsets == nil {
		return i
	}
	return s.offsets[i]
}

func (s subject) find(f form, from int) (*regexp2.Match, error) {
	engine, err := f()
	if err != nil {
		return nil, err
	}
	found, err := engine.FindRunesMatchStartingAt(s.runes, from)
	if err != nil {
		return nil, ErrTimeout // the engine's own message quotes the text, which may be secret
	}
	return found, nil
}

func (s subject) match(re *Regexp, found *regexp2.Match) *Match {
	m := &Match{re: re, text: s.text, spans: make([][2]int, re.groups+1)}
	for i := range m.spans {
		m.spans[i] = [2]int{-1, -1}
		if g := found.GroupByNumber(i); g != nil && len(g.Captures) > 0 {
			m.spans[i] = [2]int{s.offset(g.Index), s.offset(g.Index + g.Length)}
		}
	}
	return m
}

func (re *Regexp) first(f form, text string) (*Match, error) {
	s := newSubject(text)
	found, err := s.find(f, 0)
	if found == nil {
		return nil, err
	}
	return s.match(re, found), nil
}

// Search returns the first match anywhere in text, or nil.
func (re *Regexp) Search(text string) (*Match, error) { return re.first(re.anywhere, text) }

// Match returns the match at the start of text, or nil.
func (re *Regexp) Match(text string) (*Match, error) { return re.first(re.atStart, text) }

// FullMatch returns the match of all of text, or nil.
func (re *Regexp) FullMatch(text string) (*Match, error) { return re.first(re.whole, text) }

// FindAll is re.finditer. A count above zero limits the matches.
func (re *Regexp) FindAll(text string, count int) ([]*Match, error) {
	var all []*Match
	err := re.each(text, count, func(m *Match) error {
		if len(all) >= MaxMatches {
			return fmt.Errorf("regular expression matched more than %d times", MaxMatches)
		}
		all = append(all, m)
		return nil
	})
	return all, err
}

func (re *Regexp) each(text string, count int, visit func(*Match) error) error {
	s, began := newSubject(text), time.Now()
	from, wasEmpty := 0, false
	for n := 0; count <= 0 || n < count; n++ {
		found, err := re.next(s, from, wasEmpty)
		if found == nil {
			return err
		}
		if time.Since(began) > Timeout {
			return ErrTimeout
		}
		if err := visit(s.match(re, found)); err != nil {
			return err
		}
		from, wasEmpty = found.Index+found.Length, found.Length == 0
	}
	return nil
}

// next finds a match as Python does: after an empty one it first tries for a
// longer one in the same place.
func (re *Regexp) next(s subject, from int, wasEmpty bool) (*regexp2.Match, error) {
	if wasEmpty {
		if found, err := s.find(re.advancing, from); found != nil || err != nil || from == len(s.runes) {
			return found, err
		}
		from++
	}
	return s.find(re.anywhere, from)
}
