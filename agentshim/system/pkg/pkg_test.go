package pkg

import (
	"fmt"
	"testing"
)

func TestPackageDatabases(t *testing.T) {
	const status = "Package: a\nStatus: install ok installed\nVersion: 1:2-3\n\nPackage: gone\nStatus: deinstall ok config-files\nVersion: 1\n\n" +
		"Package: b\nStatus: hold ok installed\nArchitecture: i386\nVersion: 4\n\nPackage: broken\nStatus: install ok half-configured\nVersion: 6\n"
	dpkg := parseDpkgStatus(status, "amd64")
	got := fmt.Sprint(dpkg.installed, dpkg.removed, parseApkDatabase("C:x\nP:c\nV:5-r0\n\n").installed)
	if want := "map[a:[1:2-3] b:i386:[4]] map[gone:[1]] map[c:[5-r0]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestApkOrder(t *testing.T) {
	rising := []string{"1.2_alpha1-r0", "1.2_rc1-r0", "1.2-r0", "1.2-r10", "1.2_p1-r0", "1.2a-r0", "1.2.1-r0", "1.10-r0"}
	for i, newer := range rising[1:] {
		if (apk{}).compare(rising[i], newer) != -1 {
			t.Errorf("%s should come before %s", rising[i], newer)
		}
	}
}
