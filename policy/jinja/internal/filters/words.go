package filters

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func wordFilters() []*py.Builtin {
	return []*py.Builtin{
		py.Def("title(s)", title),
		py.Def("wordcount(s)", func(c py.Call) any {
			var count int64
			for range strings.FieldsFuncSeq(c.String(0), func(r rune) bool { return !inWord(r) }) {
				count++
			}
			return count
		}),
		py.Def("truncate(s, length=255, killwords=False, end='...', leeway=None)", truncate),
		py.Def("wordwrap(s, width=79, break_long_words=True, wrapstring=None, break_on_hyphens=True)", wordWrap),
		py.Def("to_snake_case(camel_input)", snakeCase),
		py.Def("to_camelcase(snake_input, uppercamel=False)", func(c py.Call) any {
			var b strings.Builder
			capital := c.Bool(1)
			for word := range strings.SplitSeq(c.Text(0), "_") {
				if capital {
					word = py.Capitalize(word)
				}
				b.WriteString(word)
				capital = true
			}
			return c.Made(b.String())
		}),
	}
}

func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

func title(c py.Call) any {
	starts := true
	return c.Made(strings.Map(func(r rune) rune {
		to := unicode.LowerCase
		if starts {
			to = unicode.UpperCase
		}
		starts = value.IsSpace(r) || strings.ContainsRune("-({[<", r)
		return unicode.To(to, r)
	}, c.String(0)))
}

func snakeCase(c py.Call) any {
	var b strings.Builder
	letters := []rune(c.Text(0))
	lower := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) && (lower(i-1) || lower(i+1)) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return c.Made(b.String())
}

func truncate(c py.Call) any {
	room, leeway := c.Int(1)-c.Len(c.Args[3]), 5
	if c.Args[4] != nil {
		leeway = c.Int(4)
	}
	if room < 0 || leeway < 0 {
		panic(py.Errorf("truncate() needs a length that has room for the end, and a leeway that is not negative"))
	}
	if c.Len(c.Args[0]) <= c.Int(1)+leeway {
		return c.Args[0]
	}
	kept := text(c, c.Slice(c.Args[0], nil, int64(room), nil))
	if i := strings.LastIndexByte(kept, ' '); i >= 0 && !c.Bool(2) {
		kept = kept[:i]
	}
	return c.Arithmetic("+", py.Like(c.Args[0], kept), c.Args[3])
}

// The pieces between which Python's textwrap may break a line: whitespace and
// words, and optionally dashes and the parts of hyphenated words.
const (
	plainChunk  = `[ \t]+|[^ \t]+`
	letter      = `[^\d\W]`
	afterWord   = `(?<=[\w!"'&.,?])`
	hyphenChunk = `[ \t]+|` + afterWord + `-{2,}(?=\w)|[^ \t]+?(?:` +
		`-(?:(?<=` + letter + `{2}-)|(?<=` + letter + `-` + letter + `-))(?=` + letter + `-?` + letter + `)` +
		`|(?=[ \t]|\Z)|` + afterWord + `(?=-{2,}\w))`
)

type wrapper struct {
	*py.Run
	width               int
	breakWords, hyphens bool
}

func wordWrap(c py.Call) any {
	w, newline, pattern := wrapper{c.Run, c.Int(1), c.Bool(2), c.Bool(4)}, "\n", plainChunk
	if c.Args[3] != nil {
		newline = c.Text(3)
	}
	if w.hyphens {
		pattern = hyphenChunk
	}
	defer c.Spend(time.Now())
	splitter := py.Must(pyre.Compile(pattern, 0))
	paragraphs := c.Lines(c.Text(0), false)
	for i, paragraph := range paragraphs {
		var chunks [][]rune
		for _, m := range py.Must(splitter.FindAll(paragraph, 0)) {
			chunk, _ := m.Group(0)
			chunks = append(chunks, []rune(chunk))
		}
		paragraphs[i] = c.Join(w.wrap(chunks), newline)
	}
	return c.Join(paragraphs, newline)
}

func (w wrapper) wrap(chunks [][]rune) (lines []string) {
	if w.width < 1 {
		panic(py.Errorf("wordwrap() needs a width of at least 1"))
	}
	blank := func(chunk []rune) bool {
		return !slices.ContainsFunc(chunk, func(r rune) bool { return !value.IsSpace(r) })
	}
	for len(chunks) > 0 {
		if w.Step(1); lines != nil && blank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		room := w.width
		for len(chunks) > 0 && len(chunks[0]) <= room {
			line, room, chunks = append(line, chunks[0]), room-len(chunks[0]), chunks[1:]
		}
		if long := len(chunks) > 0 && len(chunks[0]) > w.width; long && w.breakWords {
			cut := w.cut(chunks[0][:room])
			line, chunks[0] = append(line, chunks[0][:cut]), chunks[0][cut:]
		} else if long && line == nil {
			line, chunks = chunks[:1], chunks[1:]
		}
		if len(line) > 0 && blank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, string(slices.Concat(line...)))
		}
	}
	return lines
}

// cut tells how much to take of the part of a long word that fits.
func (w wrapper) cut(fits []rune) int {
	for i := len(fits) - 1; w.hyphens && i > 0; i-- {
		if fits[i] == '-' && slices.ContainsFunc(fits[:i], func(r rune) bool { return r != '-' }) {
			return i + 1
		}
	}
	return len(fits)
}
