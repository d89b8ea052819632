package salt

import (
	"slices"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// warnOfTimes names each argument that looks like a time of day or a pair of ports, which Salt reads as one number.
func (c *command) warnOfTimes(words []string) {
	const longest = 32
	for _, word := range words {
		name, text, named := saltargs.Keyword(word)
		if !named {
			text = word
		}
		if len(text) > longest || named && slices.Contains(c.input.NoParse, name) {
			continue
		}
		read := saltargs.Value(text)
		if _, isText := read.(string); isText {
			continue
		}
		if doc, err := yaml.Parse(text); err == nil && len(doc.Traps) == 1 && doc.Traps[0].Kind == yaml.TrapBase60 {
			c.warn(`NOTICE: %s is read as %s; write "'%s'" if it is meant as text`, doc.Traps[0].Text, value.Repr(doc.Traps[0].Value), doc.Traps[0].Text)
		}
	}
}

// showArguments tells a preview's reader what the function would get.
func (c *command) showArguments(words []string) {
	args, kwargs := saltargs.Parse(words, c.input.NoParse...)
	for i, arg := range args {
		c.warn("Argument %d is %s (%s)", i+1, value.Repr(arg), value.TypeName(arg))
	}
	for name, arg := range kwargs.All() {
		c.warn("Argument %s is %s (%s)", name, value.Repr(arg), value.TypeName(arg))
	}
}
