package impact

import (
	"cmp"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/value"
)

// minLiteral is the length from which a value is sought inside other words too.
const minLiteral = 4

var maskPatterns = sync.OnceValue(func() (p struct{ secretKey, quotation, word *regexp.Regexp }) {
	p.secretKey = regexp.MustCompile(`(?i)pass|secret|token|key|credential|community|hash|pin\b|pwd?\b`)
	p.quotation = regexp.MustCompile(`'[^']*'|"[^"]*"|\[[^\]]*\]|\([^)]*\)`)
	p.word = regexp.MustCompile(`[\pL\pN]+`)
	return p
})

func wordsOf(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
}

// vocabulary is the words of the files that templates have read. Every node may
// read those, so none of them is a secret.
type vocabulary struct {
	offered map[string]bool // by hash
	unread  [][]byte
	words   map[string]bool
}

// ownWords are those that the compiler adds to states and messages.
const ownWords = "name fun require watch onchanges onfail prereq id sls True False None dict list str int object base"

func (v *vocabulary) offer(hash string, text []byte) {
	if v.offered == nil {
		v.offered, v.words, v.unread = map[string]bool{}, map[string]bool{}, [][]byte{[]byte(ownWords)}
	}
	if !v.offered[hash] && len(text) <= maxScanned {
		v.offered[hash], v.unread = true, append(v.unread, text)
	}
}

func (v *vocabulary) has(word string) bool {
	for _, text := range v.unread {
		for w := range wordsOf(string(text)) {
			v.words[w] = true
		}
	}
	v.unread = nil
	return v.words[word]
}

// masker hides what some work may have taken from pillar. A value that is there
// as it was given is shown by its key. Since a template can also encode or split
// one, any other word is hidden unless the files or the grains have it.
type masker struct {
	public *vocabulary
	// words overrides public: true for those of grains and of pillar's keys, and false for short secrets.
	words map[string]bool
	// keys gives the key of each value that is sought, and values lists those, longest first.
	keys   map[string]string
	values []string
	// off is set if the work read no pillar.
	off bool
}

func (n *node) masker(t *trace) *masker {
	m := &masker{public: &n.words, words: map[string]bool{}, keys: map[string]string{}}
	pillar := &value.Map{}
	for _, i := range slices.SortedFunc(maps.Keys(t.inputs), compareInputs) {
		switch v, ok := n.facts.lookup(i); {
		case !ok:
		case i.in == inPillar && !i.whole:
			pillar.Set(i.key, v)
		case i.in == inPillar, i.in == inOpts && (i.whole || i.key == "pillar"):
			pillar.Update(n.facts[inPillar])
		default:
			m.show(value.Str(v))
		}
	}
	for _, visit := range []func(string, any){func(key string, _ any) { m.show(key) }, m.learn} {
		for key, v := range pillar.All() {
			eachScalar(v, value.Str(key), visit)
		}
	}
	m.off = pillar.Len() == 0
	slices.SortStableFunc(m.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return m
}

func (m *masker) show(text string) {
	for word := range wordsOf(text) {
		m.words[word] = true
	}
}

func (m *masker) shows(word string) bool {
	if shown, decided := m.words[word]; decided {
		return shown
	}
	return m.public.has(word)
}

func (m *masker) learn(key string, v any) {
	text := strings.TrimSpace(value.Str(v))
	if _, isBool := v.(bool); isBool || v == nil || m.keys[text] != "" {
		return
	}
	words := slices.Collect(wordsOf(text))
	switch secret := maskPatterns().secretKey.MatchString(key); {
	case len(text) < minLiteral && secret:
		m.words[text] = false
	case len(text) >= minLiteral && (secret || len(words) == 0 || slices.ContainsFunc(words, func(w string) bool { return !m.shows(w) })):
		m.keys[text], m.values = key, append(m.values, text)
	}
}

// around replaces the values in text, and gives the parts between them to rest.
func (m *masker) around(text string, values []string, rest func(string) string) string {
	i := slices.IndexFunc(values, func(v string) bool { return strings.Contains(text, v) })
	if i < 0 {
		return rest(text)
	}
	parts := strings.Split(text, values[i])
	for j, part := range parts {
		parts[j] = m.around(part, values[i+1:], rest)
	}
	return strings.Join(parts, "<pillar "+m.keys[values[i]]+">")
}

func (m *masker) text(text string) string {
	if m.off {
		return text
	}
	return m.around(text, m.values, func(part string) string {
		return maskPatterns().word.ReplaceAllStringFunc(part, func(word string) string {
			if m.shows(word) {
				return word
			}
			return confmask.Hidden
		})
	})
}

// message masks an error, in which data stands between quotes or brackets.
func (m *masker) message(text string) string {
	if m.off {
		return text
	}
	return m.around(maskPatterns().quotation.ReplaceAllStringFunc(text, m.text), m.values, func(part string) string { return part })
}

func (m *masker) data(v any, depth int) any {
	items, isList := value.Items(v)
	inner, isMap := v.(*value.Map)
	switch {
	case depth > value.MaxDepth:
		return nil
	case isList:
		list := &value.List{}
		for _, item := range items {
			list.Items = append(list.Items, m.data(item, depth+1))
		}
		return list
	case isMap:
		masked := value.NewMap(inner.Len())
		for key, item := range inner.All() {
			masked.Set(m.data(key, depth+1), m.data(item, depth+1))
		}
		return masked
	}
	if text := value.Str(v); m.text(text) != text {
		return m.text(text)
	}
	return v
}
