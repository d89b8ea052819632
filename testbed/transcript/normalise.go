package transcript

import (
	"regexp"
	"strings"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
)

var volatileKeys = []string{"start_time", "duration", "pid", "_stamp"}

var volatileText = []struct {
	pattern *regexp.Regexp
	mask    string
}{
	{regexp.MustCompile(`\b20\d{18}\b`), "<jid>"},
	{regexp.MustCompile(`(Started:) +[\d:.]+`), "$1 <time>"},
	{regexp.MustCompile(`(Duration:|Total run time:) +[\d.]+ +m?s`), "$1 <duration>"},
	{regexp.MustCompile(`\b(?:[0-9a-f]{2}:){31}[0-9a-f]{2}\b`), "<fingerprint>"},
}

// Normalise takes out of a command's output what differs from run to run: job
// ids, times, process ids and fingerprints. JSON lists and objects become one
// line each, with sorted keys. Other text loses its trailing blanks.
func Normalise(output string) string {
	output = strings.ToValidUTF8(output, "\ufffd")
	for _, v := range volatileText {
		output = v.pattern.ReplaceAllString(output, v.mask)
	}
	output = trimEnd(output)
	if lines, ok := asJSON(output); ok {
		return lines
	}
	var b strings.Builder
	for line := range strings.Lines(output) {
		b.WriteString(trimEnd(line) + "\n")
	}
	return b.String()
}

func asJSON(text string) (string, bool) {
	var b strings.Builder
	for text != "" {
		v, rest, err := pyjson.LoadFirst(text)
		if err != nil || !dropVolatileKeys(v) {
			return "", false
		}
		line, err := pyjson.Dump(v, pyjson.Options{SortKeys: true})
		if err != nil {
			return "", false
		}
		b.WriteString(line + "\n")
		text = rest
	}
	return b.String(), true
}

// dropVolatileKeys reports false for a scalar, which has none.
func dropVolatileKeys(v any) bool {
	switch v := v.(type) {
	case *value.Map:
		for _, key := range volatileKeys {
			v.Delete(key)
		}
		for _, item := range v.All() {
			dropVolatileKeys(item)
		}
	case *value.List:
		for _, item := range v.Items {
			dropVolatileKeys(item)
		}
	default:
		return false
	}
	return true
}
