package builtin

import (
	"github.com/brinemesh/brine/internal/pkgversion"
	"github.com/brinemesh/brine/policy/funcs"
)

type versionCmpArgs struct {
	A           string `arg:"pkg1,required" help:"A package's version."`
	B           string `arg:"pkg2,required" help:"Version to compare it with."`
	IgnoreEpoch bool   `arg:"ignore_epoch" help:"Leave out what comes before a colon."`
}

func versionFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("pkg.version_cmp", "Return -1, 0 or 1 as one version is older than, equal to or newer than another, by the rules of dpkg or rpm.", versionCmp),
	}
}

func versionCmp(c *funcs.Call, args versionCmpArgs) (any, error) {
	if args.IgnoreEpoch {
		args.A, args.B = pkgversion.WithoutEpoch(args.A), pkgversion.WithoutEpoch(args.B)
	}
	if family := c.Grains.Text("os_family"); family == "RedHat" || family == "Suse" {
		return pkgversion.RPM(args.A, args.B), nil
	}
	return pkgversion.Deb(args.A, args.B), nil
}
