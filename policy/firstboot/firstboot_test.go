package firstboot

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

const awkward = "it's \"$(echo no)\" `x` \\ ’é\nmaster: elsewhere"

func machine() Machine {
	return Machine{Enrollment: "web", Token: "T", Masters: []string{"one", "two"}, Finger: "12:34", Grains: map[string]string{awkward: awkward, "on": "007"}}
}

func TestAGrainStaysTextInTheShellAndInYAML(t *testing.T) {
	variables, _, _ := strings.Cut(machine().Shell(), "\nfail()")
	out, err := exec.CommandContext(t.Context(), "sh", "-c", variables+`printf %s "$config"`).Output()
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := yaml.Load(string(out))
	config, _ := loaded.(*value.Map)
	if grains := config.Map("grains"); err != nil || grains.Get(awkward) != awkward || grains.Get("on") != "007" || config.Get("master_finger") != "12:34" {
		t.Errorf("%v in:\n%s", err, out)
	}
}

func TestPowerShellGetsOnlyASCII(t *testing.T) {
	if script := machine().PowerShell(); strings.ContainsFunc(script, func(r rune) bool { return r > '~' }) || !strings.Contains(script, "$token = 'T'") {
		t.Errorf("the script is:\n%s", script)
	}
}

func FuzzTicket(f *testing.F) {
	good := NewTicket("web", "T", "web1", "n")
	for _, text := range []string{good.String(), "web::", "web:n:", "a:b:c:d", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ticket, ok := ParseTicket(text)
		if proves := ok && ticket.Proves("T", "web1"); proves != (ok && ticket.Nonce == good.Nonce && ticket.Proof == good.Proof) || ok && ticket.String() != text {
			t.Errorf("%q proves: %v", text, proves)
		}
	})
}
