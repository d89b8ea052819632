//go:build linux

package main

import (
	"strings"
	"testing"
	"time"
)

func TestVerdicts(t *testing.T) {
	ms := func(n time.Duration) figure { return milliseconds(n * 1e6) }
	for want, r := range map[string]row{
		"ping 441 ms 17 ms 25.9× at least 25×: met":    compared("ping", ms(441), ms(17), 25),
		"ping 441 ms 18 ms 24.5× at least 25×: MISSED": compared("ping", ms(441), ms(18), 25),
		"ping 441 ms 0 ms +Inf× at least 25×: MISSED":  compared("ping", ms(441), ms(0), 25),
		"ping 17 ms": compared("ping", ms(0), ms(17), 25),
		"size, from 1 MiB 12 MiB 12.0× at most 12×: met":      grown("size", mebibytes(1<<20), mebibytes(12<<20), 12),
		"size, from 1 MiB 100 MiB 100.0× at most 12×: MISSED": grown("size", mebibytes(1<<20), mebibytes(100<<20), 12),
	} {
		if got := strings.Join(strings.Fields(r.line("").String()), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyFilesThatBothCompileAreTimed(t *testing.T) {
	var got tally
	got.add("900 30\n0 20\n800 0\n100 10\n")
	if want := (tally{salt: time.Millisecond, brine: 40 * time.Microsecond, bySalt: 3, both: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
