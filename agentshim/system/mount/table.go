package mount

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
)

const mounted = "/proc/self/mounts"

// entry is a line of fstab, or of the kernel's table of the same form.
type entry struct {
	device, point, kind, options string
	dump, pass                   int
}

func parseEntry(line string) (e entry) {
	words := strings.Fields(line)
	if len(words) < 4 || words[0][0] == '#' {
		return e
	}
	words = append(words, "0", "0")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\134`, `\`).Replace
	e = entry{device: unescape(words[0]), point: unescape(words[1]), kind: words[2], options: words[3]}
	e.dump, _ = strconv.Atoi(words[4]) // mount too reads other words as 0
	e.pass, _ = strconv.Atoi(words[5])
	return e
}

func (e entry) String() string {
	escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, `\`, `\134`).Replace
	return fmt.Sprintf("%s\t\t%s\t%s\t%s\t%d %d", escape(e.device), escape(e.point), e.kind, e.options, e.dump, e.pass)
}

func (e entry) check() error {
	if parseEntry(e.String()) != e {
		return fmt.Errorf("%q would not be one line of fstab: the type and the options must each be one word", e.String())
	}
	return hostcmd.CheckNames(e.device, e.point)
}

// sameMount tells swap areas apart by device, and the rest by mount point.
func (e entry) sameMount(line string) bool {
	other := parseEntry(line)
	if e.kind == "swap" {
		return other.kind == "swap" && other.device == e.device
	}
	return other.point != "" && trimSlash(other.point) == e.point
}

func trimSlash(path string) string { return cmp.Or(strings.TrimRight(path, "/"), "/") }

// find returns the last entry of a table for the same mount, which hides the others.
func (e entry) find(table string) (found entry, ok bool, err error) {
	lines, err := linefile.Read(table)
	for _, line := range lines {
		if e.sameMount(line) {
			found, ok = parseEntry(line), true
		}
	}
	return found, ok, err
}

// standing answers as mount.set_fstab does: present, change or new.
func (e entry) standing(table string) (string, error) {
	old, ok, err := e.find(table)
	options := func(e entry) []string { return slices.Sorted(strings.SplitSeq(e.options, ",")) }
	if slices.Equal(options(old), options(e)) {
		old.options, old.point = e.options, e.point
	}
	if !ok {
		return "new", err
	}
	return map[bool]string{true: "present", false: "change"}[old == e], err
}

func (e entry) store(table string) error { return linefile.Set(table, e.sameMount, e.String()) }

func describe(table string) (*value.Map, error) {
	lines, err := linefile.Read(table)
	all := &value.Map{}
	for _, line := range lines {
		if e := parseEntry(line); e.point != "" {
			shown := value.MapOf("device", e.device, "fstype", e.kind, "opts", strings.Split(e.options, ","))
			if all.Set(e.point, shown); table != mounted {
				shown.Update(value.MapOf("dump", strconv.Itoa(e.dump), "pass", strconv.Itoa(e.pass)))
			}
		}
	}
	return all, err
}

func swaps() (*value.Map, error) {
	lines, err := linefile.Read("/proc/swaps")
	all := &value.Map{}
	for _, line := range lines {
		if row := strings.Fields(line); len(row) == 5 && row[0] != "Filename" {
			all.Set(strings.ReplaceAll(row[0], `\040`, " "), value.MapOf("type", row[1], "size", row[2], "used", row[3], "priority", row[4]))
		}
	}
	return all, err
}
