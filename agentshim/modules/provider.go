package modules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/policy/funcs"
)

type moduleArgs struct {
	Module string `arg:"module,required" help:"Name of a module, such as service."`
}

// provider names the module that Salt would load on this host. Formulas go by
// it to tell init systems and package managers apart.
func provider(c *funcs.Call, a moduleArgs) (any, error) {
	family := c.Grains.Text("os_family")
	switch {
	case !slices.ContainsFunc(c.Table.Names(), func(name string) bool { return strings.HasPrefix(name, a.Module+".") }):
		return "", nil
	case a.Module == "service" && proc.Which("systemctl") != "":
		return "systemd_service", nil
	case a.Module == "service":
		return cmp.Or(map[string]string{"Debian": "debian_service", "RedHat": "rh_service"}[family], "linux_service"), nil
	case a.Module == "pkg":
		return map[string]string{"Debian": "aptpkg", "RedHat": "yumpkg", "Suse": "zypperpkg", "Alpine": "apkpkg"}[family], nil
	}
	return cmp.Or(map[string]string{"cmd": "cmdmod", "user": "useradd", "group": "groupadd", "sys": "sysmod"}[a.Module], a.Module), nil
}
