package file

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/policy/funcs"
)

// statTests are the tests of file.find that need a file's details.
type statTests struct {
	Owner string `arg:"owner,keyword" help:"Names or numbers of users, of whom one must own it."`
	Group string `arg:"group,keyword" help:"Likewise, of groups."`
	Size  string `arg:"size,keyword" help:"A size such as 10k; after + the least, and after - the most."`
	Mtime string `arg:"mtime,keyword" help:"The least time since its last change, such as 1w3d or 2h30m; after -, the most."`
}

// compile turns the tests into one function.
func (t statTests) compile(c *funcs.Call) (func(fs.FileInfo) bool, error) {
	size, unit, err := amount(t.Size, map[string]float64{"": 1, "b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40})
	if err != nil {
		return nil, fmt.Errorf("size: %w", err)
	}
	age, _, err := amount(t.Mtime, map[string]float64{"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400})
	if err != nil {
		return nil, fmt.Errorf("mtime: %w", err)
	}
	var users, groups []int
	for _, name := range strings.Fields(strings.ReplaceAll(t.Owner, ",", " ")) {
		users = append(users, hostfs.User(c.Ctx, numberOrName(name)).ID)
	}
	for _, name := range strings.Fields(strings.ReplaceAll(t.Group, ",", " ")) {
		groups = append(groups, hostfs.Group(c.Ctx, numberOrName(name)).ID)
	}
	if slices.Contains(users, -1) || slices.Contains(groups, -1) {
		return nil, fmt.Errorf("there is no such owner or group among '%s'", strings.TrimSpace(t.Owner+" "+t.Group))
	}
	return func(info fs.FileInfo) bool {
		if info == nil {
			return false // it has just gone
		}
		uid, gid := hostfs.Owner(info)
		have := float64(info.Size())
		fits := have >= size && (strings.HasPrefix(t.Size, "+") || have < size+unit)
		if strings.HasPrefix(t.Size, "-") {
			fits = have <= size
		}
		older := time.Since(info.ModTime()).Seconds() >= age
		return (t.Size == "" || fits) && (t.Mtime == "" || older != strings.HasPrefix(t.Mtime, "-")) &&
			(users == nil || slices.Contains(users, uid)) && (groups == nil || slices.Contains(groups, gid))
	}, nil
}

func numberOrName(text string) any {
	if number, err := strconv.ParseInt(text, 10, 32); err == nil {
		return number
	}
	return text
}

// amount adds up numbers that each have a unit, after any sign. It also returns the last unit.
func amount(text string, units map[string]float64) (sum, unit float64, err error) {
	rest := strings.ToLower(strings.ReplaceAll(strings.TrimLeft(text, "+-"), " ", ""))
	for term := regexp.MustCompile(`^(\d+\.?\d*)([a-z]?)`); rest != ""; {
		match := term.FindStringSubmatch(rest)
		if match == nil || units[match[2]] == 0 {
			return 0, 0, fmt.Errorf("'%s' is not a number with one of its units", text)
		}
		number, _ := strconv.ParseFloat(match[1], 64)
		unit, rest = units[match[2]], rest[len(match[0]):]
		sum += number * unit
	}
	return sum, unit, nil
}
