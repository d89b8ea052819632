package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/scrapli/scrapligo/assets"
	"go.yaml.in/yaml/v4"
)

// Platform describes a command line: its modes, and how it reports errors.
type Platform struct {
	// Modes is the path from where a login may start to where commands are run, which is the last.
	Modes []*Mode
	// Others are modes that a command may lead into, the configuration modes among them.
	Others []*Mode
	// Setup has commands that turn off paging and wrapping. A device may refuse any of them.
	Setup []string
	// Failures has texts that mark a refused command.
	Failures []string
	// Quotes says that Ctrl-V makes the next byte plain text, so that configuration may have `?` and UTF-8.
	Quotes bool
}

// Mode is one privilege level.
type Mode struct {
	// Prompt comes from [Prompt], and Unless has texts that rule a match out.
	Prompt *regexp.Regexp
	Unless []string
	// Enter leads here from the mode before, and Leave leads back.
	Enter, Leave string
}

// Prompt compiles a pattern for a prompt, which must end the output so far.
func Prompt(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?m:` + pattern + `) *\z`) }

// find returns the prompt that ends tail, if it is this mode's.
func (m *Mode) find(tail string) string {
	prompt := strings.TrimSpace(m.Prompt.FindString(tail))
	if slices.ContainsFunc(m.Unless, func(text string) bool { return strings.Contains(prompt, text) }) {
		return ""
	}
	return prompt
}

func (p *Platform) home() *Mode { return p.Modes[len(p.Modes)-1] }

// match returns the prompt that ends tail, and its mode.
func (p *Platform) match(tail string) (string, *Mode) {
	if strings.HasSuffix(tail, "\n") {
		return "", nil
	}
	for _, modes := range [][]*Mode{p.Others, p.Modes[len(p.Modes)-1:], p.Modes} {
		for _, m := range modes {
			if prompt := m.find(tail); prompt != "" {
				return prompt, m
			}
		}
	}
	return "", nil
}

// failed looks for an error at the start of an answer only, since logs and banners may quote one.
func (p *Platform) failed(output string) bool {
	lines := strings.SplitN(strings.TrimSpace(output), "\n", 5)
	head := strings.Join(lines[:min(4, len(lines))], "\n")
	return slices.ContainsFunc(p.Failures, func(text string) bool { return strings.Contains(head, text) })
}

// definition is the part of a scrapligo platform file that is used.
type definition struct {
	Levels map[string]struct {
		Pattern    string
		Unless     []string `yaml:"not-contains"`
		Previous   string   `yaml:"previous-priv"`
		Escalate   string
		Deescalate string
	} `yaml:"privilege-levels"`
	Home     string                     `yaml:"default-desired-privilege-level"`
	Failures []string                   `yaml:"failed-when-contains"`
	OnOpen   []struct{ Command string } `yaml:"network-on-open"`
}

// Scrapli returns a function that loads, once, the definition of a platform that scrapligo ships.
func Scrapli(name string) func() *Platform {
	return sync.OnceValue(func() *Platform {
		var file struct{ Default definition }
		text, err := assets.Assets.ReadFile("platforms/" + strings.Replace(name, "rgos", "rjos", 1) + ".yaml") // one file is misspelt
		if err == nil {
			err = yaml.Unmarshal(text, &file)
		}
		if err != nil { // the files are part of the program, and so are the names
			panic(fmt.Sprintf("read scrapligo's platform %s: %v", name, err))
		}
		return file.Default.platform()
	})
}

// Adapted is [Scrapli] for a platform that an [Editor] configures, with further texts that mark a failure.
func Adapted(name string, failures ...string) func() *Platform {
	return sync.OnceValue(func() *Platform {
		p := Scrapli(name)()
		p.Failures, p.Quotes = append(p.Failures, failures...), true
		p.Others = append(p.Others, &Mode{Prompt: Prompt(`^[\w.@/:-]+\(conf[^()\s]*\)#`), Leave: "end"})
		return p
	})
}

func (d definition) platform() *Platform {
	p := &Platform{Failures: d.Failures}
	take := func(name string) *Mode {
		level := d.Levels[name]
		delete(d.Levels, name)
		return &Mode{Prompt: Prompt(level.Pattern), Unless: level.Unless, Enter: level.Escalate, Leave: level.Deescalate}
	}
	for name := d.Home; name != ""; {
		previous := d.Levels[name].Previous
		p.Modes, name = slices.Insert(p.Modes, 0, take(name)), previous
	}
	for _, name := range slices.Sorted(maps.Keys(d.Levels)) {
		p.Others = append(p.Others, take(name))
	}
	for _, step := range d.OnOpen {
		if step.Command != "" {
			p.Setup = append(p.Setup, step.Command)
		}
	}
	return p
}
