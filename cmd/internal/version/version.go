// Package version says which build of Brine this is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// Salt is the release of Salt whose behaviour Brine follows.
const Salt = "3008"

// release is set by the linker in a release's build; see .goreleaser.yaml.
var release string

// Brine is the release, or the module's version as the Go toolchain stamped it, or "devel".
func Brine() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}

// Line answers a Salt tool's --version. Scripts read Salt's release from its second word.
func Line(tool string) string { return fmt.Sprintf("%s %s (Brine %s)", tool, Salt, Brine()) }

// Report lists the versions of Brine, Go and the libraries that are linked in.
func Report() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Brine: %s\nSalt: %s\nGo: %s %s/%s\n", Brine(), Salt, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, library := range info.Deps {
			fmt.Fprintf(&b, "%s: %s\n", library.Path, library.Version)
		}
	}
	return b.String()
}
