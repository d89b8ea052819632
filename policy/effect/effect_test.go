package effect_test

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/effect"
)

func TestTheEffectOfACommandLine(t *testing.T) {
	for want, lines := range map[effect.Effect][]string{
		effect.Read:    {"test.ping", "grains.item~os", "pkg.list_upgrades", "file.find~/var~name=*.log", "net.cli~show version~show run | include ntp"},
		effect.Preview: {"state.apply~web~test=True", "state.show_sls~web", "state.test", "net.load_config~text=a~test=true"},
		effect.Change: {
			"cmd.run~ls", "cmd.run~ls~test=True", "state.apply", "state.apply~test=False", "state.apply~test=maybe", "state.low~test=True",
			"grains.setval~a~b", "file.find~/~delete", "own.list_things", "test", "test.cross_test~cmd.run", "net.cli~reload", "net.cli~show run | redirect flash:a",
			"net.cli~show clock\nreload", "file.find~/~delete=f", "file.find~/~exec=rm {}",
		},
	} {
		for _, line := range lines {
			words := strings.Split(line, "~")
			if got := effect.Of(words[0], saltargs.Join(saltargs.Parse(words[1:]))); got != want {
				t.Errorf("%q is a %s, want a %s", words, got, want)
			}
		}
	}
}

func TestEachOfSeveralFunctionsHasItsOwnArguments(t *testing.T) {
	preview, none := value.NewList("test=True"), value.NewList()
	if got := effect.Of("test.ping,state.apply", []any{none, preview}); got != effect.Preview {
		t.Errorf("a read and a preview are a %s", got)
	}
	if got := effect.Of("test.ping,state.apply", []any{preview, none}); got != effect.Change {
		t.Errorf("a read and a highstate are a %s", got)
	}
}
