//go:build linux

package main

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/testbed/stock"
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

func TestPublishReplacesOneBenchmarkAndRedraws(t *testing.T) {
	dir := stock.Root(t.TempDir())
	head := "Before.\n\n" + heading().markdown() + "\n| --- | --- | ---: | ---: | ---: | --- |\n"
	old := line{"pillar", "Old", "9 ms", "1 ms", "9.0×", "at least 30×: MISSED"}
	if err := errors.Join(dir.Write(figuresPage, head+old.markdown()+"\n| ping | Gone | | | | |\n\nAfter.\n"), dir.Write(figuresChart, "")); err != nil {
		t.Fatal(err)
	}
	fresh := compared("A < B", milliseconds(time.Second), milliseconds(time.Millisecond), 25).line("ping")
	if err := publish(string(dir), "ping", []line{fresh}); err != nil {
		t.Fatal(err)
	}
	if page, _ := os.ReadFile(dir.Join(figuresPage)); string(page) != head+fresh.markdown()+"\n"+old.markdown()+"\n\nAfter.\n" {
		t.Errorf("the page is now:\n%s", page)
	}
	drawn, _ := os.ReadFile(dir.Join(figuresChart))
	for _, want := range []string{"A &lt; B", `width="420" height="16" fill="#0f766e"`, `width="134" height="16" fill="#c2410c"`} {
		if !strings.Contains(string(drawn), want) {
			t.Errorf("the chart lacks %s:\n%s", want, drawn)
		}
	}
}

func TestTheManualsChartIsThatOfItsTable(t *testing.T) {
	page, _ := os.ReadFile("../../docs/" + figuresPage)
	lines := parseLines(string(page))
	if drawn, _ := os.ReadFile("../../docs/" + figuresChart); len(lines) == 0 || string(drawn) != chart(lines) {
		t.Error("the table was edited by hand; use `make bench BENCH='-publish docs'`")
	}
}
