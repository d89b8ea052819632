// Package duration reads lengths of time as people write them.
package duration

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Parse reads a length of time above zero, such as 90s, 1h30m or 7d. A bare number is seconds.
func Parse(text string) (time.Duration, error) {
	spelt := text
	if strings.TrimLeft(text, "0123456789.") == "" {
		spelt += "s"
	} else if before, rest, found := strings.Cut(text, "d"); found && strings.TrimLeft(before, "0123456789.") == "" {
		if days, err := strconv.ParseFloat(before, 64); err == nil {
			spelt = strconv.FormatFloat(24*days, 'f', -1, 64) + "h" + rest
		}
	}
	d, err := time.ParseDuration(spelt)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("'%s' is not a duration such as 90s, 2h or 7d", text)
	}
	return d, nil
}

// Into gives a flag's setter, which reads its text as [Parse] does.
func Into(length *time.Duration) func(string) error {
	return func(text string) (err error) {
		*length, err = Parse(text)
		return err
	}
}
