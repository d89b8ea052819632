// Package cronline reads the five fields of a crontab line.
package cronline

import (
	"fmt"
	"strings"

	"github.com/robfig/cron/v3"
)

// Parse reads a line, or a word such as @daily. The schedule keeps the zone of
// the times that it is given.
func Parse(line string) (cron.Schedule, error) {
	if strings.Contains(line, "=") { // the library would read a time zone
		return nil, fmt.Errorf("cron '%s' must have five fields and nothing more", line)
	}
	parsed, err := cron.ParseStandard(withSundayAsZero(line))
	if err != nil {
		return nil, fmt.Errorf("cron '%s': %w", line, err)
	}
	return parsed, nil
}

// withSundayAsZero is for the library, which does not know day 7.
func withSundayAsZero(line string) string {
	fields := strings.Fields(line)
	if len(fields) != 5 {
		return line
	}
	days := strings.Split(fields[4], ",")
	for i, day := range days {
		if first, ok := strings.CutSuffix(day, "-7"); ok {
			days[i] = first + "-6,0"
		} else if day == "7" {
			days[i] = "0"
		}
	}
	return strings.Join(append(fields[:4], strings.Join(days, ",")), " ")
}
