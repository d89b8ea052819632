package yaml

import "strings"

// scalar reads a plain or quoted scalar that stays on one line.
func (q *quick) scalar(inFlow bool) (text string, plain bool) {
	switch q.at(q.pos) {
	case '\'':
		return q.singleQuoted(), false
	case '"':
		return q.doubleQuoted(), false
	case '-':
		if !q.blankAt(q.pos+1) && !isFlowIndicator(q.at(q.pos+1)) {
			return q.plain(inFlow), true
		}
	case '\n', '?', ':', ',', '[', ']', '{', '}', '&', '*', '!', '|', '>', '%', '@', '`':
	default:
		return q.plain(inFlow), true
	}
	q.giveUp()
	return "", false
}

func isFlowIndicator(c byte) bool { return c == ',' || c == '[' || c == ']' || c == '{' || c == '}' }

func (q *quick) plain(inFlow bool) string {
	start, end := q.pos, q.pos
	if rest := q.text[start:]; start == q.line && (strings.HasPrefix(rest, "---") || strings.HasPrefix(rest, "...")) {
		q.giveUp()
	}
	for i := q.pos; i < len(q.text); i++ {
		switch c := q.text[i]; {
		case c == '\n', c == '#' && end < i, c == ':' && q.blankAt(i+1), inFlow && isFlowIndicator(c):
			q.pos = end
			return q.text[start:end]
		case c == '\t', inFlow && (c == '?' || c == ':' && isFlowIndicator(q.at(i+1))):
			q.giveUp()
			return ""
		case c != ' ':
			end = i + 1
		}
	}
	q.pos = len(q.text)
	return q.text[start:end]
}

func (q *quick) singleQuoted() string {
	for i := q.pos + 1; q.at(i) != '\n'; i++ {
		if q.text[i] != '\'' {
			continue
		}
		if i++; q.at(i) != '\'' {
			text := q.text[q.pos+1 : i-1]
			q.pos = i
			return strings.ReplaceAll(text, "''", "'")
		}
	}
	q.giveUp()
	return ""
}

func (q *quick) doubleQuoted() string {
	var decoded []byte // the text up to from, once there has been an escape
	from := q.pos + 1
	for i := from; q.at(i) != '\n'; i++ {
		if q.text[i] == '"' {
			q.pos = i + 1
			if decoded == nil {
				return q.text[from:i]
			}
			return string(append(decoded, q.text[from:i]...))
		}
		if q.text[i] == '\\' {
			known := strings.IndexByte(`"\nrt`, q.at(i+1))
			if known < 0 {
				break
			}
			decoded = append(append(decoded, q.text[from:i]...), "\"\\\n\r\t"[known])
			i++
			from = i + 1
		}
	}
	q.giveUp()
	return ""
}

// blockScalar reads the text after |, |-, > or >-, and stops at the start of a line.
func (q *quick) blockScalar(parent int) string {
	folds, strips := q.at(q.pos) == '>', q.at(q.pos+1) == '-'
	if q.pos++; strips {
		q.pos++
	}
	indent := q.blockIndent()
	if indent <= max(parent, 0) {
		q.giveUp()
		return ""
	}
	var out strings.Builder
	breaks, foldable := 0, false // since, and of, the last line of text
	for line := range strings.Lines(q.text[q.pos:]) {
		spaces := min(indent, len(line)-len(strings.TrimLeft(line, " ")))
		rest := line[spaces:]
		if rest != "\n" && spaces < indent {
			break
		}
		text, ended := strings.CutSuffix(rest, "\n")
		if !ended {
			q.giveUp()
			return ""
		}
		if q.pos += len(line); text != "" {
			flush := folds && text[0] != ' ' && text[0] != '\t'
			out.WriteString(joint(breaks, foldable && flush))
			out.WriteString(text)
			breaks, foldable = 0, flush
		}
		breaks++
	}
	if q.line = q.pos; !strips {
		out.WriteByte('\n')
	}
	return out.String()
}

// joint returns what the line breaks between two lines of text stand for.
func joint(breaks int, folded bool) string {
	if folded && breaks == 1 {
		return " "
	}
	if folded {
		breaks--
	}
	return strings.Repeat("\n", breaks)
}

// blockIndent moves past a block scalar's header, and returns the indentation
// of its first line of text, or 0 if that is in any way unusual.
func (q *quick) blockIndent() int {
	if !q.atLineEnd() || q.pos == len(q.text) {
		return 0
	}
	q.pos++
	widest := 0
	for line := range strings.Lines(q.text[q.pos:]) {
		text := strings.TrimLeft(line, " ")
		indent := len(line) - len(text)
		if text == "" || text[0] == '\t' || text != "\n" && indent < widest {
			break
		}
		if text != "\n" {
			return indent
		}
		widest = max(widest, indent)
	}
	return 0
}
