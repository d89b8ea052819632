package builtin

import (
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/pkgversion"
	"github.com/brinemesh/brine/policy/funcs"
)

type releaseArgs struct {
	Name string `arg:"name,required" help:"Code name of a release, such as Sulfur."`
}

// Salt names its releases for the elements. They were numbered by date, and
// then from 3000.
const (
	releaseNames = "hydrogen helium lithium beryllium boron carbon nitrogen oxygen fluorine " +
		"neon sodium magnesium aluminium silicon phosphorus sulfur chlorine argon " +
		"potassium calcium scandium titanium vanadium chromium manganese iron cobalt nickel copper zinc"
	datedReleases = "2014.1 2014.7 2015.5 2015.8 2016.3 2016.11 2017.7 2018.3 2019.2"
)

// release returns the number that a code name stands for, or "".
func (a releaseArgs) release() string {
	dated := strings.Fields(datedReleases)
	switch i := slices.Index(strings.Fields(releaseNames), strings.ToLower(a.Name)); {
	case i < 0:
		return ""
	case i < len(dated):
		return dated[i]
	default:
		return strconv.Itoa(3000 + i - len(dated))
	}
}

func releaseFuncs() []*funcs.Func {
	compare := func(name, relation string, order int) *funcs.Func {
		return funcs.Define(name, "Tell whether the release of Salt that the node follows is "+relation+" a named one.",
			func(_ *funcs.Call, a releaseArgs) (any, error) {
				own, _, _ := strings.Cut(funcs.SaltVersion, ".")
				return a.release() != "" && pkgversion.Deb(own, a.release()) == order, nil
			})
	}
	return []*funcs.Func{
		compare("salt_version.equal", "the same as", 0),
		compare("salt_version.greater_than", "later than", 1),
		compare("salt_version.less_than", "earlier than", -1),
		funcs.Define("salt_version.get_release_number", "Return the number of a named release of Salt, or None.", func(_ *funcs.Call, a releaseArgs) (any, error) {
			if number := a.release(); number != "" {
				return number, nil
			}
			return nil, nil
		}),
	}
}
