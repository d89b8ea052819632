package pkgversion_test

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/pkgversion"
)

func TestOrders(t *testing.T) {
	for rising, order := range map[string]pkgversion.Order{
		"1.0~~ 1.0~rc1 1.0 1.0-1 1.0-1ubuntu1 1.0a 1.0+b1 1.0.1 1.9 1.10 99999999999999999999 1:0.1": pkgversion.Deb,
		"1.0~rc1-1 1.0-1 1.0-2.el9 1.0^git1-1 1.0a-1 1.0.1-1 1.9-1 1.10-1 1:0.1-1":                   pkgversion.RPM,
	} {
		versions := strings.Fields(rising)
		for i, a := range versions {
			for _, b := range versions[i+1:] {
				if order(a, b) != -1 || order(b, a) != 1 || order(a, a) != 0 {
					t.Errorf("%s should come before %s", a, b)
				}
			}
		}
	}
}

func TestDebAgreesWithDpkg(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	version := func() string {
		text := []string{"1", "1", "1:1"}[random.IntN(3)]
		for range random.IntN(4) {
			text += []string{"0", "1", "10", ".", "~", "+", "a", "Z", "-1"}[random.IntN(9)]
		}
		return text
	}
	var script strings.Builder
	for range 60 {
		a, b := version(), version()
		claim := a + []string{" lt ", " eq ", " gt "}[pkgversion.Deb(a, b)+1] + b
		script.WriteString("dpkg --compare-versions " + claim + " || echo " + claim + "\n")
	}
	if out, err := exec.Command("sh", "-c", script.String()).CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("dpkg denies (%v):\n%s", err, out)
	}
}

func TestMeets(t *testing.T) {
	for conditions, want := range map[string]bool{
		"1.2-1": true, "2:1.2-1": true, "1:1.2-1": false, "2:1.*": true, "1.3": false,
		">=9": true, "<9": false, ">= 2:1, <2:2": true, ">=2:1,!=1.2-1": false, "=>1": false,
	} {
		if got := pkgversion.Order(pkgversion.Deb).Meets("2:1.2-1", conditions, nil); got != want {
			t.Errorf("2:1.2-1 meets %q: got %v", conditions, got)
		}
	}
}

func FuzzOrdersAreAntisymmetric(f *testing.F) {
	f.Add("1:1.0~a-1", "1.0^b")
	f.Fuzz(func(t *testing.T, a, b string) {
		if pkgversion.Deb(a, b) != -pkgversion.Deb(b, a) || pkgversion.RPM(a, b) != -pkgversion.RPM(b, a) {
			t.Errorf("%q and %q", a, b)
		}
	})
}
