package version

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/policy/funcs"
)

func TestScriptsFindSaltsReleaseInTheSecondWord(t *testing.T) {
	if release := strings.Fields(Line("salt"))[1]; !strings.HasPrefix(funcs.SaltVersion, release+".") {
		t.Errorf("--version says %s, but test.version says %s", release, funcs.SaltVersion)
	}
}
