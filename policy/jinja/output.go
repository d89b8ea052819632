package jinja

import (
	"iter"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/policy/jinja/internal/syntax"
)

// Output is rendered text that knows where each of its parts came from. It
// serves one goroutine.
type Output struct {
	Text  string
	spans []span
	lines []int // where each starts; found on first need
}

// span is a part of the output. It ends where the next one starts.
type span struct {
	file  *File
	start int32
	pos   syntax.Pos
	kind  spanKind
}

const spanSize = 24

type spanKind uint8

const (
	literalSpan spanKind = iota // copied from the source
	stringSpan                  // a plain string, printed
	valueSpan                   // any other value, printed
)

// Verbatim returns a file as the output of no template.
func Verbatim(file File) *Output { return &Output{Text: file.Text, spans: []span{{file: &file}}} }

// Offset returns the byte offset in Text of a line and column, or the nearest one.
func (o *Output) Offset(line, column int) int {
	if o.lines == nil {
		o.lines = []int{0}
		for text := range strings.Lines(o.Text) {
			o.lines = append(o.lines, o.lines[len(o.lines)-1]+len(text))
		}
	}
	rest := o.Text[o.lines[max(0, min(line, len(o.lines))-1)]:]
	for ; column > 1 && rest != "" && rest[0] != '\n'; column-- {
		_, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
	}
	return len(o.Text) - len(rest)
}

func (o *Output) source(offset int) place {
	i := sort.Search(len(o.spans), func(i int) bool { return int(o.spans[i].start) > offset }) - 1
	if i < 0 {
		return place{}
	}
	s := o.spans[i]
	if s.kind != literalSpan {
		return place{s.file, int(s.pos)}
	}
	return place{s.file, int(s.pos) + offset - int(s.start)}
}

// Origin returns the place in the source that wrote the byte at an offset of Text.
func (o *Output) Origin(offset int) Position {
	at, _ := o.source(offset).resolve()
	return at
}

// Blame returns a fault at an offset of Text as an error in the source.
func (o *Output) Blame(offset int, cause error) *Error {
	err := o.source(offset).blame(cause)
	line, _, _ := strings.Cut(o.Text[strings.LastIndexByte(o.Text[:offset], '\n')+1:], "\n")
	if line != err.Source {
		err.Rendered = line
	}
	return err
}

// Interpolations yields the start and end in Text of each string that {{ }}
// wrote, other than the results of macros and of the yaml and json filters.
func (o *Output) Interpolations() iter.Seq2[int, int] {
	return o.parts(func(k spanKind) bool { return k == stringSpan })
}

// Printed is [Output.Interpolations] with the values of every type.
func (o *Output) Printed() iter.Seq2[int, int] {
	return o.parts(func(k spanKind) bool { return k != literalSpan })
}

func (o *Output) parts(wanted func(spanKind) bool) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i, s := range o.spans {
			end := len(o.Text)
			if i+1 < len(o.spans) {
				end = int(o.spans[i+1].start)
			}
			if wanted(s.kind) && !yield(int(s.start), end) {
				return
			}
		}
	}
}

func (f *frame) write(text string, pos syntax.Pos, kind spanKind) {
	f.spans = append(f.spans, span{f.file, int32(len(f.out)), pos, kind})
	f.emit(text, 1)
}

func (r *run) emit(text string, spans int) {
	r.FitText(len(r.out) + len(text))
	r.Alloc(len(text) + spans*spanSize)
	r.out = append(r.out, text...)
}

// splice writes captured text, which keeps its origins.
func (r *run) splice(o Output) {
	for _, s := range o.spans {
		s.start += int32(len(r.out))
		r.spans = append(r.spans, s)
	}
	r.emit(o.Text, len(o.spans))
}

// print writes the value of a {{ }}.
func (f *frame) print(v any, pos syntax.Pos, encoded bool) {
	text, isString := v.(string)
	kind := stringSpan
	if !isString || encoded {
		text, kind = f.Display(v), valueSpan
	}
	if f.captured.spans != nil && text == f.captured.Text {
		f.splice(f.captured)
		f.captured = Output{}
		return
	}
	f.write(text, pos, kind)
}

// capture returns what write writes, instead of letting it through.
func (r *run) capture(write func()) Output {
	size, count := len(r.out), len(r.spans)
	write()
	o := Output{Text: string(r.out[size:]), spans: append([]span{}, r.spans[count:]...)}
	for i := range o.spans {
		o.spans[i].start -= int32(size)
	}
	r.out, r.spans, r.captured = r.out[:size], r.spans[:count], o
	return o
}

// captureValue is capture for text that becomes a value.
func (r *run) captureValue(write func()) any { return r.SafeIfEscaping(r.capture(write).Text) }

// Rewrite returns the output with what {{ }} wrote replaced. replace is given
// each part's place in Text, and whether it is among the [Output.Interpolations].
func (o *Output) Rewrite(replace func(start, end int, plain bool) string) *Output {
	var text strings.Builder
	spans := make([]span, len(o.spans))
	for i, s := range o.spans {
		start, end := int(s.start), len(o.Text)
		if i+1 < len(o.spans) {
			end = int(o.spans[i+1].start)
		}
		spans[i] = s
		if spans[i].start = int32(text.Len()); s.kind == literalSpan {
			text.WriteString(o.Text[start:end])
		} else {
			text.WriteString(replace(start, end, s.kind == stringSpan))
		}
	}
	return &Output{Text: text.String(), spans: spans}
}
