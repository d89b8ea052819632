package impact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The shape of a highstate is which states it has, and how they refer to each
// other and to files. Most of what tells nodes apart, such as the id, is only
// printed into some argument, and so cannot change the shape.

var shapePatterns = sync.OnceValue(func() (p struct{ tag, argument, shaping, capturing, call, word *regexp.Regexp }) {
	p.tag = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	p.argument = regexp.MustCompile(`^ +- +(\w+):`)
	p.shaping = regexp.MustCompile(`^(names?|order|sources?|saltenv|use|require|watch|prereq|onchanges|onfail|listen)(_in|_any|_all)?$`)
	p.capturing = regexp.MustCompile(`\{%[-+]?\s*(macro|call|filter|endset|load_\w+|raw)\b|#jinja2:`)
	p.call = regexp.MustCompile(`\bsalt\b(\[['"](pillar|grains|config)\.get['"]\]|\.(pillar|grains|config)\.get\b)?`)
	p.word = regexp.MustCompile(`\w+`)
	return p
})

// usage sorts the words of a template.
type usage struct {
	// printed are in a {{ }} that gives the value of a plain argument, and other anywhere else that Jinja can see.
	printed, other map[string]bool
}

func addWords(to map[string]bool, text string) {
	for _, word := range shapePatterns().word.FindAllString(text, -1) {
		to[word] = true
	}
}

// usageOf reads an SLS. Of a file that it imports, all words count as other.
func usageOf(text string, imported bool) usage {
	u, p := usage{map[string]bool{}, map[string]bool{}}, shapePatterns()
	if imported || p.capturing.MatchString(text) {
		addWords(u.other, text)
		return u
	}
	// A line is part of a plain argument while it is indented more than that argument's dash.
	inState, plain, dashAt := false, false, -1
	tags, offset := p.tag.FindAllStringIndex(text, -1), 0
	for line := range strings.Lines(text) {
		body := strings.TrimLeft(line, " ")
		if indent := len(line) - len(body); strings.TrimSpace(body) != "" && !isStatement(body) && (dashAt < 0 || indent <= dashAt) {
			plain, dashAt = false, -1
			if indent == 0 {
				inState = !strings.Contains(line, "include") && !strings.Contains(line, "exclude")
			}
			if match := p.argument.FindStringSubmatch(line); match != nil && inState {
				plain, dashAt = !p.shaping.MatchString(match[1]), indent
			}
		}
		for offset += len(line); len(tags) > 0 && tags[0][0] < offset; tags = tags[1:] {
			tag := text[tags[0][0]:tags[0][1]]
			if plain && tag[1] == '{' && !strings.Contains(line, "salt://") && !slices.Contains(p.call.FindAllString(tag, -1), "salt") {
				addWords(u.printed, tag)
			} else {
				addWords(u.other, tag)
			}
		}
	}
	return u
}

// isStatement reports whether a line holds nothing but Jinja's statements.
func isStatement(line string) bool {
	return strings.HasPrefix(line, "{%") && !strings.Contains(line, "{{") && strings.TrimSpace(shapePatterns().tag.ReplaceAllString(line, "")) == ""
}

// source is a file that a render read.
type source struct {
	hash     string
	imported bool
}

// onlyPrinted reports whether a render's files name a key, and do no more than print it.
func (c *Change) onlyPrinted(key string, files map[source][]byte) (printed bool) {
	for file, text := range files {
		u, known := c.usages[file]
		if !known {
			u = usageOf(string(text), file.imported)
			c.usages[file] = u
		}
		if u.other[key] {
			return false
		}
		printed = printed || u.printed[key]
	}
	return printed
}
