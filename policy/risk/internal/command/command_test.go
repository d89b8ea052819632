package command_test

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/brinemesh/brine/policy/risk/internal/command"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

type labelled struct {
	text  string
	level harm.Level
}

func examples(t testing.TB) (all []labelled) {
	data, err := os.ReadFile("testdata/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	var level harm.Level
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		if name, ok := strings.CutPrefix(line, "== "); !ok {
			all = append(all, labelled{strings.ReplaceAll(line, "⏎", "\n"), level})
		} else if err := level.UnmarshalText([]byte(name)); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func worst(text string) (h command.Harm) {
	for _, found := range command.Read(command.Script{Text: text}).Harms {
		if found.Level > h.Level {
			h = found
		}
	}
	return h
}

func TestLabelledCommands(t *testing.T) {
	for _, e := range examples(t) {
		if got := worst(e.text); got.Level != e.level {
			t.Errorf("%s\n\tis %v (%s), want %v", e.text, got.Level, got.Reason, e.level)
		}
	}
}

func TestAFindingHasItsLine(t *testing.T) {
	for text, line := range map[string]int{
		"#!/bin/sh\nf() {\n  sh -c '\n\nwipefs -a /dev/sdb'\n}\nf": 3,
		"<# a\nb #>\nGet-Disk |\n  Clear-Disk":                     4,
	} {
		if got := worst(text); got.Line != line {
			t.Errorf("%q: %+v, want line %d", text, got, line)
		}
	}
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func TestWrappingKeepsRedAndQuotingEndsIt(t *testing.T) {
	wrappers := []string{"sh -c %", "sudo bash -lc %", "ssh host %", "su -c %", "true && eval %", "if a; then sh -c %; fi", "X=%; sh -c \"$X\"", "echo $(sh -c %)"}
	random := rand.New(rand.NewPCG(1, 2))
	for _, e := range examples(t) {
		if e.level != harm.Red || strings.HasPrefix(e.text, "#!") {
			continue
		}
		text := e.text
		for range 1 + random.IntN(3) {
			text = strings.Replace(wrappers[random.IntN(len(wrappers))], "%", quoted(text), 1)
		}
		isUnix := !strings.ContainsAny(e.text, `\ABCDFGIRS`)
		if got := worst(text); got.Level != harm.Red && isUnix {
			t.Errorf("%s\n\tis %v", text, got.Level)
		}
		if got := worst("logger " + quoted(e.text)); got.Level != harm.None && isUnix {
			t.Errorf("logging %s is %v: %s", e.text, got.Level, got.Reason)
		}
	}
}

func TestWhatIsTooMuchIsYellow(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("$(", 50_000),
		strings.Repeat("true\n", command.MaxBytes/4),
		strings.Repeat("sudo ", 1000) + "true",
		strings.Repeat("for a in 1 2 3 4 5 6 7 8; do ", 20) + "true" + strings.Repeat("; done", 20),
		"a=xx\n" + strings.Repeat("a=$a$a\n", 15) + "$a",
		"echo 'sh a; sh a' > a; sh a",
	} {
		if got := worst(text); got.Level != harm.Yellow {
			t.Errorf("%.60q is %v", text, got.Level)
		}
	}
}

func checkShape(t *testing.T, text string) {
	for _, interpreter := range []string{"", "powershell", "cmd", "python"} {
		for _, h := range command.Read(command.Script{Text: text, Interpreter: interpreter}).Harms {
			if h.Line < 1 || h.Line > strings.Count(text, "\n")+1 || h.Reason == "" || strings.ContainsAny(h.Reason, "\n\x1b") {
				t.Errorf("%q under %q: %+v", text, interpreter, h)
			}
		}
	}
}

func TestSplicedCommandsGiveSoundFindings(t *testing.T) {
	all, random := examples(t), rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		a, b := all[random.IntN(len(all))].text, all[random.IntN(len(all))].text
		checkShape(t, a[:random.IntN(len(a)+1)]+b[random.IntN(len(b)+1):])
	}
}

func FuzzRead(f *testing.F) {
	for _, e := range examples(f) {
		f.Add(e.text)
	}
	f.Fuzz(checkShape)
}
