package pkgrepo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/internal/value"
)

const mainList = "/etc/apt/sources.list"

// fieldOptions pairs the fields of a .sources file with the options of a line.
var fieldOptions = [...][2]string{{"Architectures", "arch"}, {"Signed-By", "signed-by"}, {"Trusted", "trusted"}}

// source is one of apt's: a line of a .list file, or a paragraph of a .sources file.
type source struct {
	types, uris, suites, comps []string
	options                    []string // each as name=value
	disabled                   bool
	comment                    string

	file     string
	from, to int      // its lines in the file
	text     []string // those lines
}

func isParagraphs(file string) bool { return strings.HasSuffix(file, ".sources") }

var sourceLine = lazy.Regexp(`^\s*(#?)\s*(deb|deb-src)\s+(?:\[([^\]#]*)\]\s*)?(cdrom:\[.*\]/|[^\s#\[][^\s#]*)\s+([^\s#]+)([^#]*)(?:#(.*))?$`)

func parseLine(line string) (s source, ok bool) {
	found := sourceLine().FindStringSubmatch(line)
	if found == nil {
		return s, false
	}
	return source{disabled: found[1] != "", types: []string{found[2]}, options: strings.Fields(found[3]), uris: []string{found[4]},
		suites: []string{found[5]}, comps: strings.Fields(found[6]), comment: found[7]}, true
}

func (s source) line() string {
	return strings.Join(slices.Concat(hostcmd.Flag(s.disabled, "#"), s.types[:1], hostcmd.Flag(len(s.options) > 0, "["+strings.Join(s.options, " ")+"]"),
		s.uris[:1], s.suites[:1], s.comps, hostcmd.Flag(s.comment != "", "#"+s.comment)), " ")
}

func isField(name string) func(string) bool {
	return func(line string) bool { return strings.HasPrefix(strings.ToLower(line), strings.ToLower(name)+":") }
}

func parseParagraph(lines []string) (s source, ok bool) {
	words := func(name string) []string {
		if i := slices.IndexFunc(lines, isField(name)); i >= 0 {
			return strings.Fields(lines[i][len(name)+1:])
		}
		return nil
	}
	s = source{types: words("Types"), uris: words("URIs"), suites: words("Suites"), comps: words("Components"), disabled: slices.Contains(words("Enabled"), "no")}
	for _, pair := range fieldOptions {
		s.setOption(pair[1], strings.Join(words(pair[0]), ","))
	}
	return s, len(s.types) > 0 && len(s.uris) > 0 && len(s.suites) > 0
}

// render gives the source as its file has it. A paragraph keeps its other fields.
func (s source) render() []string {
	if !isParagraphs(s.file) {
		return []string{s.line()}
	}
	lines := s.text
	old, _ := parseParagraph(lines)
	put := func(name string, words ...string) {
		line := strings.Join(words, " ")
		if line != "" {
			line = name + ": " + line
		}
		lines = linefile.Put(lines, isField(name), line)
	}
	put("Types", s.types...)
	put("URIs", s.uris...)
	put("Suites", s.suites...)
	put("Components", s.comps...)
	for _, pair := range fieldOptions {
		if s.option(pair[1]) != old.option(pair[1]) {
			put(pair[0], strings.Split(s.option(pair[1]), ",")...)
		}
	}
	put("Enabled", hostcmd.Flag(s.disabled, "no")...)
	return lines
}

func (s source) option(name string) string {
	for _, option := range s.options {
		if setting, ok := strings.CutPrefix(option, name+"="); ok {
			return setting
		}
	}
	return ""
}

// setOption does nothing with an empty setting.
func (s *source) setOption(name, setting string) {
	if setting != "" {
		s.options = linefile.Put(s.options, func(option string) bool { return strings.HasPrefix(option, name+"=") }, name+"="+setting)
	}
}

// covers reports whether s is the source that want stands for.
func (s source) covers(want source) bool {
	return slices.Contains(s.types, want.types[0]) && slices.Contains(s.suites, want.suites[0]) &&
		slices.ContainsFunc(s.uris, func(uri string) bool { return canonical(uri) == canonical(want.uris[0]) }) &&
		(len(want.comps) == 0 || slices.ContainsFunc(want.comps, func(comp string) bool { return slices.Contains(s.comps, comp) }))
}

func canonical(uri string) string {
	return strings.TrimRight(strings.Replace(uri, "http://ppa.launchpad.net/", launchpad, 1), "/")
}

func (s source) describe() *value.Map {
	return value.MapOf("file", s.file, "comps", s.comps, "disabled", s.disabled, "enabled", !s.disabled, "dist", s.suites[0], "suites", s.suites,
		"type", s.types[0], "types", s.types, "uri", s.uris[0], "uris", s.uris, "line", s.line(),
		"architectures", strings.Fields(strings.ReplaceAll(s.option("arch"), ",", " ")), "signedby", s.option("signed-by"))
}

func readSources() (all []source, err error) {
	parts, _ := filepath.Glob(mainList + ".d/*") // the pattern is valid
	for _, file := range append([]string{mainList}, parts...) {
		if !strings.HasSuffix(file, ".list") && !isParagraphs(file) {
			continue
		}
		lines, err := linefile.Read(file)
		if err != nil {
			return nil, err
		}
		all = append(all, parseSources(file, lines)...)
	}
	return all, nil
}

func parseSources(file string, lines []string) (all []source) {
	for from, to := 0, 1; from < len(lines); from, to = to, to+1 {
		s, ok := parseLine(lines[from])
		if isParagraphs(file) {
			for to < len(lines) && strings.TrimSpace(lines[from]) != "" && strings.TrimSpace(lines[to]) != "" {
				to++
			}
			s, ok = parseParagraph(lines[from:to])
		}
		if s.file, s.from, s.to, s.text = file, from, to, lines[from:to]; ok {
			all = append(all, s)
		}
	}
	return all
}
