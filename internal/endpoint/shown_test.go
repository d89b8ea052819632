package endpoint

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
)

func TestOnlyAFewShortGrainsAreShown(t *testing.T) {
	grains := value.MapOf("serial", 7, "long", strings.Repeat("x", maxShownText), "unasked", "x")
	shown := Show(grains, []string{"serial", "long", "missing"}).Bounded()
	if !maps.Equal(shown, Shown{"serial": "7"}) {
		t.Errorf("got %v", shown)
	}
	for i := range maxShown {
		shown[fmt.Sprint(i)] = ""
	}
	if shown[TicketGrain] = "t"; !maps.Equal(shown.Bounded(), Shown{TicketGrain: "t"}) {
		t.Errorf("of too many, got %v", shown.Bounded())
	}
}
