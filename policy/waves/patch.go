package waves

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
)

// When a patch reboots a node.
const (
	RebootAuto   = "auto"
	RebootAlways = "always"
	RebootNever  = "never"
)

// Patch is the stages that follow an upgrade of packages.
type Patch struct {
	Reboot string
	// Within is how long a node may take to come back.
	Within time.Duration
}

func callOf(fun string, kwargs *value.Map, args ...any) Call {
	packed, _ := value.Pack(value.NewList(saltargs.Join(args, kwargs)...)) // plain values always pack
	return Call{fun, packed}
}

// Upgrade is the main call of a patch.
func Upgrade() Call { return callOf("pkg.upgrade", value.MapOf("refresh", true)) }

// Pending is the call that lists what [Upgrade] would upgrade. Managers other than apt pass over dist_upgrade.
func Pending(refresh bool) Call {
	return callOf("pkg.list_upgrades", value.MapOf("refresh", refresh, "dist_upgrade", false))
}

// rebootTest says how an OS family tells that it wants a reboot. Others have no function.
func rebootTest(family string) (test Call, yes, no any) {
	byStatus := func(command string) Call {
		return callOf("cmd.retcode", value.MapOf("ignore_retcode", true), command)
	}
	switch family {
	case "Debian":
		return callOf("file.file_exists", nil, "/var/run/reboot-required"), true, false
	case "RedHat":
		return byStatus("needs-restarting -r"), int64(1), int64(0)
	case "Suse":
		return byStatus("zypper needs-rebooting"), int64(102), int64(0)
	}
	return Call{}, nil, nil
}

func patchCall(stage, family string) Call {
	switch stage {
	case StageAsk:
		test, _, _ := rebootTest(family)
		return test
	case StageReboot:
		return callOf("system.reboot", nil)
	case StageReturn:
		return callOf("status.uptime", nil)
	}
	return Pending(false)
}

func (p *Patch) calls(families []string) []Call {
	calls := []Call{patchCall(StageVerify, "")}
	if p.Reboot != RebootNever {
		calls = append(calls, patchCall(StageReboot, ""), patchCall(StageReturn, ""))
	}
	for _, family := range families {
		if test := patchCall(StageAsk, family); test.Fun != "" && p.Reboot == RebootAuto {
			calls = append(calls, test)
		}
	}
	return calls
}

func (p *Patch) after(at Place, family string, o Outcome, now time.Time) (Place, string) {
	test, yes, no := rebootTest(family)
	switch {
	case at.Stage == StageReboot && !o.Unsent && (o.Missing != "" || o.Retcode <= 0):
		return at.enter(StageReturn, now), "" // a node may go down, or its command be killed, before it answers
	case at.Stage == StageReturn:
		if up, known := uptime(o); known && up <= now.Sub(at.Rebooted) {
			return at.enter(StageVerify, now), ""
		} else if known {
			return at.again(now, p.Within, "it did not reboot", "it has been up for "+up.String())
		}
		return at.again(now, p.Within, "it did not come back", o.fault())
	case at.Stage == StageAsk && o.Value == yes, at.Stage == StageRun && o.fault() == "" && p.Reboot == RebootAlways:
		at.Rebooted = now
		return at.enter(StageReboot, now), ""
	case o.fault() != "":
		return Place{}, o.fault()
	case at.Stage == StageAsk && o.Value != no:
		return Place{}, fmt.Sprintf("cannot tell whether it needs a reboot: %s gave %.100s", test.Fun, value.Repr(o.Value))
	case at.Stage == StageVerify:
		return Place{}, stillPending(o.Value)
	case at.Stage == StageRun && p.Reboot == RebootAuto && test.Fun != "":
		return at.enter(StageAsk, now), ""
	}
	return at.enter(StageVerify, now), ""
}

func uptime(o Outcome) (_ time.Duration, known bool) {
	status, _ := o.Value.(*value.Map)
	seconds, known := status.Get("seconds").(int64)
	return time.Duration(seconds) * time.Second, known
}

func stillPending(listed any) string {
	pending, isMap := listed.(*value.Map)
	if !isMap {
		return fmt.Sprintf("the pending updates cannot be listed: %.200s", value.Str(listed))
	} else if pending.Len() == 0 {
		return ""
	}
	names := pending.Names()
	slices.Sort(names)
	return fmt.Sprintf("%d still pending: %.200s", len(names), strings.Join(names, " "))
}
