// Package optparse reads a command line as Salt's tools do: options may stand
// anywhere, a long one may be cut to any unique prefix, and short ones may be
// joined. Declare options on a [Parser], then call [Parser.Run].
package optparse

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
)

// Parser holds one tool's options. In its methods, names is an option's
// spellings and then any name for its value: "-t --timeout SECONDS".
type Parser struct {
	Name    string
	Usage   string // what follows the name
	About   string
	Example string

	options []*option
	section string
}

type option struct {
	names   []string
	meta    string // empty if it takes no value
	help    string
	section string
	refused bool
	given   bool
	set     func(string) error
}

// Section puts the options that follow under a heading in the help.
func (p *Parser) Section(title string) { p.section = title }

// Func declares an option that calls set, with "" if it takes no value.
func (p *Parser) Func(names, help string, set func(string) error) {
	o := &option{names: strings.Fields(names), help: help, section: cmp.Or(p.section, "Options"), set: set}
	if last := len(o.names) - 1; !strings.HasPrefix(o.names[last], "-") {
		o.names, o.meta = o.names[:last], o.names[last]
	}
	p.options = append(p.options, o)
}

// Bool declares an option without a value.
func (p *Parser) Bool(to *bool, names, help string) {
	p.Func(names, help, func(string) error { *to = true; return nil })
}

// String declares an option with a text value.
func (p *Parser) String(to *string, names, help string) {
	p.Func(names, help, func(text string) error { *to = text; return nil })
}

// Int declares an option whose value is a whole number, zero or more.
func (p *Parser) Int(to *int, names, help string) {
	p.Func(names, help, func(text string) error {
		n, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return fmt.Errorf("invalid integer value: '%s'", text)
		}
		*to = int(n)
		return nil
	})
}

// Float declares an option whose value is a number, zero or more.
func (p *Parser) Float(to *float64, names, help string) {
	p.Func(names, help, func(text string) (err error) {
		if *to, err = strconv.ParseFloat(text, 64); err != nil || !(*to >= 0 && *to < math.MaxInt32) {
			return fmt.Errorf("invalid floating-point value: '%s'", text)
		}
		return nil
	})
}

// Refuse declares options of Salt's that Brine lacks; cure says what to do instead.
func (p *Parser) Refuse(names, cure string) {
	p.Func(names, cure, nil)
	p.options[len(p.options)-1].refused = true
}

// Has reports whether an option with this spelling is declared.
func (p *Parser) Has(name string) bool { return p.exact(name) != nil }

// Given reports whether the option with this spelling was on the command line.
func (p *Parser) Given(name string) bool {
	o := p.exact(name)
	return o != nil && o.given
}

// Parse sets the options in args, and returns the other words. Its errors are for [Parser.Run].
func (p *Parser) Parse(args []string) (words []string, err error) {
	for len(args) > 0 && err == nil {
		arg := args[0]
		switch args = args[1:]; {
		case arg == "--":
			return append(words, args...), nil
		case strings.HasPrefix(arg, "--"):
			args, err = p.long(arg, args)
		case len(arg) > 1 && arg[0] == '-':
			args, err = p.short(arg[1:], args)
		default:
			words = append(words, arg)
		}
	}
	return words, err
}

func (p *Parser) long(arg string, rest []string) ([]string, error) {
	name, text, attached := strings.Cut(arg, "=")
	o, err := p.find(name)
	switch {
	case err != nil:
		return nil, err
	case attached && o.meta == "" && !o.refused:
		return nil, Usagef("%s option does not take a value", name)
	case attached:
		return rest, o.apply(name, text)
	}
	return o.take(name, rest)
}

func (p *Parser) short(letters string, rest []string) (_ []string, err error) {
	for i, letter := range letters {
		name := "-" + string(letter)
		o := p.exact(name)
		switch {
		case o == nil:
			return nil, Usagef("no such option: %s; put -- before arguments that start with a dash", name)
		case o.meta != "" && i+1 < len(letters):
			return rest, o.apply(name, letters[i+1:])
		}
		if rest, err = o.take(name, rest); err != nil {
			return nil, err
		}
	}
	return rest, nil
}

// take applies an option whose value, if it has one, is the next word.
func (o *option) take(name string, rest []string) ([]string, error) {
	switch {
	case o.meta == "":
		return rest, o.apply(name, "")
	case len(rest) == 0:
		return nil, Usagef("%s option requires 1 argument", name)
	}
	return rest[1:], o.apply(name, rest[0])
}

func (o *option) apply(name, text string) error {
	if o.refused {
		return Usagef("option %s is not supported by Brine: %s", name, o.help)
	}
	o.given = true
	err := o.set(text)
	if err == nil || errors.As(err, new(*Exit)) {
		return err
	}
	return Usagef("option %s: %v", name, err)
}

func (p *Parser) exact(name string) *option {
	for _, o := range p.options {
		if slices.Contains(o.names, name) {
			return o
		}
	}
	return nil
}

func (p *Parser) find(prefix string) (*option, error) {
	if o := p.exact(prefix); o != nil {
		return o, nil
	}
	var found *option
	var all, matches []string
	for _, o := range p.options {
		all = append(all, o.names...)
		if i := slices.IndexFunc(o.names, func(name string) bool { return strings.HasPrefix(name, prefix) }); i >= 0 {
			found, matches = o, append(matches, o.names[i])
		}
	}
	switch len(matches) {
	case 0:
		return nil, Usagef("no such option: %s%s", prefix, suggest.Or(prefix, all, "--help lists them"))
	case 1:
		return found, nil
	}
	slices.Sort(matches)
	return nil, Usagef("ambiguous option: %s (%s?)", prefix, strings.Join(matches, ", "))
}
