package access

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
)

// plainFunctions tell of a node's inventory and health, and never of its pillar, files or commands.
const plainFunctions = `test.ping test.echo test.true test.false test.version test.versions* test.sleep test.arg*
	grains.get grains.item grains.items grains.ls grains.has_value sys.doc sys.list_*
	status.uptime status.loadavg status.meminfo status.cpuinfo status.diskusage status.version
	disk.usage disk.percent disk.inodeusage network.interfaces network.ip_addrs* network.get_hostname
	pkg.version pkg.latest_version pkg.list_pkgs pkg.list_upgrades pkg.upgrade_available
	service.status service.enabled service.available service.get_* service.start service.stop service.restart service.reload
	saltutil.sync_* saltutil.refresh_*`

// plainEvents are the tags of the events that tell who came, went or changed what.
const plainEvents = `salt/auth salt/key salt/presence/* salt/minion/*/start minion_start brine/*`

// PlainFunction reports whether anybody who may read can be shown the arguments and
// results of fun, which has commas between several. All others may hold secrets.
func PlainFunction(fun string) bool {
	return !slices.ContainsFunc(strings.Split(fun, ","), func(name string) bool { return !glob.MatchAny(plainFunctions, name) })
}

// PlainEvent reports whether anybody who may read can be shown the data of an event.
func PlainEvent(tag string) bool { return glob.MatchAny(plainEvents, tag) }
