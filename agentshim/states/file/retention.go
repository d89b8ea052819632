package file

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type retentionArgs struct {
	target
	Retain *value.Map `arg:"retain,required" help:"A number, or all, for each of most_recent and first_of_hour, _day, _week, _month and _year."`
	Format string     `arg:"strptime_format" help:"Take each time from the name, with %Y, %m, %d, %H, %M and %S, and not from the last change."`
}

// periods tell which times share a period.
var periods = map[string]func(time.Time) string{
	"most_recent":    func(t time.Time) string { return t.Format(time.DateTime) },
	"first_of_hour":  func(t time.Time) string { return t.Format("2006-01-02 15") },
	"first_of_day":   func(t time.Time) string { return t.Format(time.DateOnly) },
	"first_of_week":  func(t time.Time) string { return fmt.Sprint(t.ISOWeek()) },
	"first_of_month": func(t time.Time) string { return t.Format("2006-01") },
	"first_of_year":  func(t time.Time) string { return t.Format("2006") },
}

// Check implements [state.Checker].
func (a retentionArgs) Check() error {
	for rule, count := range a.Retain.All() {
		if _, err := strconv.ParseUint(value.Str(count), 10, 30); periods[value.Str(rule)] == nil || err != nil && count != "all" {
			return fmt.Errorf("'%s: %s' is no rule of retain; give a number, or all, for most_recent or such as first_of_day", value.Str(rule), value.Str(count))
		}
	}
	_, err := a.pattern()
	return err
}

func (a retentionArgs) pattern() (*regexp.Regexp, error) {
	pattern := strings.NewReplacer("%Y", `(?P<Y>\d{4})`, "%m", `(?P<m>\d\d?)`, "%d", `(?P<d>\d\d?)`,
		"%H", `(?P<H>\d\d?)`, "%M", `(?P<M>\d\d?)`, "%S", `(?P<S>\d\d?)`).Replace(regexp.QuoteMeta(a.Format))
	if strings.Contains(pattern, "%") {
		return nil, fmt.Errorf("the strptime_format '%s' is not supported; use %%Y, %%m, %%d, %%H, %%M and %%S", a.Format)
	}
	return regexp.Compile("^" + pattern + "$")
}

// timeIn reads the time that a name holds, which is zero if it holds none.
func timeIn(name string, pattern *regexp.Regexp) time.Time {
	match := pattern.FindStringSubmatch(name)
	if match == nil {
		return time.Time{}
	}
	field := func(letter, fallback string) string {
		if i := pattern.SubexpIndex(letter); i > 0 {
			return fmt.Sprintf("%02s", match[i])
		}
		return fallback
	}
	t, _ := time.Parse("20060102150405", field("Y", "1900")+field("m", "01")+field("d", "01")+field("H", "00")+field("M", "00")+field("S", "00"))
	return t
}

type dated struct {
	name string
	time time.Time
}

func planRetention(c *state.Call, a retentionArgs) (state.Plan, error) {
	path := hostfs.Expand(c.Ctx, a.Name)
	entries, err := os.ReadDir(path)
	if err != nil {
		return state.Plan{}, state.Failf("Name provided to file.retention must be a directory")
	}
	pattern, _ := a.pattern()
	var backups []dated
	var retained, deleted, doomed []string
	ignored := []string{".", ".."}
	for _, entry := range entries {
		when := timeIn(entry.Name(), pattern)
		if info, err := entry.Info(); err == nil && a.Format == "" {
			when = info.ModTime()
		}
		if when.IsZero() {
			ignored = append(ignored, entry.Name())
		} else {
			backups = append(backups, dated{entry.Name(), when})
		}
	}
	kept := a.keep(backups)
	for _, b := range backups {
		if kept[b.name] {
			retained = append(retained, b.name)
		} else {
			deleted, doomed = append(deleted, b.name), append(doomed, filepath.Join(path, b.name))
		}
	}
	for _, names := range [][]string{retained, deleted, ignored} {
		slices.SortFunc(names, func(x, y string) int { return cmp.Compare(y, x) })
	}
	changes := value.MapOf("retained", retained, "deleted", deleted, "ignored", ignored)
	preview, done := report(changes, "%d backups would have been removed from %s.\n", len(deleted), path), report(changes, "%d backups were removed from %s.\n", len(deleted), path)
	if deleted == nil {
		return settled(preview.Comment, done.Comment), nil
	}
	return change(preview, done, func() error {
		_, err := removeAll(doomed)
		return err
	}), nil
}

// keep picks, for each rule, the first backup of each of the latest periods.
func (a retentionArgs) keep(backups []dated) map[string]bool {
	slices.SortStableFunc(backups, func(x, y dated) int { return x.time.Compare(y.time) })
	kept := map[string]bool{}
	for rule, given := range a.Retain.All() {
		count, err := strconv.Atoi(value.Str(given))
		if err != nil {
			count = math.MaxInt32
		} else if rule == "first_of_week" {
			count++ // as in Salt
		}
		period := periods[value.Str(rule)]
		firsts := slices.CompactFunc(slices.Clone(backups), func(x, y dated) bool { return period(x.time) == period(y.time) })
		for _, b := range firsts[max(len(firsts)-count, 0):] {
			kept[b.name] = true
		}
	}
	return kept
}
