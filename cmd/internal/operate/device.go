package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/inventory"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// maxListed is how many changed devices are named one by one.
const maxListed = 20

// Device makes `brine device` and its commands.
func Device() *cobra.Command {
	return group("device", "Add switches and routers, and see the history of their configurations",
		deviceAdd(), deviceImport(), deviceList(), deviceRemove(), deviceHistory(), deviceDiff(), deviceRestore())
}

func deviceAdd() *cobra.Command {
	var spec client.DeviceRequest
	c := onMaster(&cobra.Command{
		Use:   "add ID...",
		Short: "Add devices, or change the site or host key of known ones",
		Long: "Add devices, or change the site or host key of known ones. A relay of the site then serves each.\n" +
			"It reads how to log in from the device's pillar:\n\n" +
			"  proxy:\n    driver: ios\n    host: 192.0.2.1\n    username: ops\n    passwd: ...",
		Example: "  brine device add r1 --site oslo\n  brine device add r1 --host-key \"$(cat r1.pub)\"",
		Args:    cobra.MinimumNArgs(1),
	}, func(ctx context.Context, s *session, ids []string) error {
		if spec.HostKey != "" && len(ids) > 1 {
			return optparse.Usagef("--host-key is for one device; `brine device import` takes a key for each")
		}
		var specs []client.DeviceRequest
		for _, spec.ID = range ids {
			specs = append(specs, spec)
		}
		return s.showDeviceChanges(s.master.AddDevices(ctx, specs))
	})
	c.Flags().StringVar(&spec.Site, "site", "", "The `SITE` whose relays serve it. Needed if there are several.")
	c.Flags().StringVar(&spec.HostKey, "host-key", "", "Pin this public `KEY` or SHA256 fingerprint, and not the one seen at first contact.")
	c.Flags().BoolVar(&spec.ForgetKeys, "forget-keys", false, "Forget the pinned keys of the device and its jump hosts, and pin the next ones seen.")
	return c
}

func deviceImport() *cobra.Command {
	var site, netbox string
	var filters []string
	c := onMaster(&cobra.Command{
		Use:   "import FILE | --netbox URL",
		Short: "Add the devices that a CSV or YAML file lists, or NetBox has",
		Long: "Add the devices that a CSV or YAML file lists: all of them, or after an error none.\n" +
			"Each has an id, and may have a site and a host_key. CSV names its columns in the first line.\n" +
			"YAML is a list of ids or of maps, or a map from each id to the rest.",
		Example: "  brine device import switches.csv --site oslo\n  NETBOX_TOKEN=... brine device import --netbox https://netbox.example.com --filter role=switch",
		Args:    cobra.MaximumNArgs(1),
	}, func(ctx context.Context, s *session, args []string) (err error) {
		var specs []client.DeviceRequest
		switch {
		case netbox != "" && len(args) == 0:
			specs, err = inventory.FromNetBox(ctx, netbox, os.Getenv("NETBOX_TOKEN"), filters, site)
		case netbox == "" && len(filters) == 0 && len(args) == 1:
			specs, err = inventory.Read(args[0], site)
		default:
			err = optparse.Usagef("give a file, or else --netbox with any --filter")
		}
		if err != nil {
			return err
		}
		return s.showDeviceChanges(s.master.AddDevices(ctx, specs))
	})
	c.Flags().StringVar(&site, "site", "", "The `SITE` of the devices for which the file names none, or of all from NetBox.")
	c.Flags().StringVar(&netbox, "netbox", "", "Take the active devices of the NetBox at this `URL`, with the token in NETBOX_TOKEN.")
	c.Flags().StringArrayVar(&filters, "filter", nil, "Only those that NetBox's `KEY=VALUE` picks. May be repeated.")
	return c
}

func deviceRemove() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "remove ID...",
		Short:   "Forget devices, with their host keys, histories and timers",
		Example: "  brine device remove r1",
		Args:    cobra.MinimumNArgs(1),
	}, func(ctx context.Context, s *session, ids []string) error {
		return s.showDeviceChanges(s.master.RemoveDevices(ctx, ids))
	})
}

func (s *session) showDeviceChanges(changes []client.DeviceChange, err error) error {
	if err != nil {
		return err
	}
	return s.show(orEmpty(changes), func(p *page) {
		tally := map[string]int{}
		for _, c := range changes {
			if tally[c.Action]++; len(changes) <= maxListed {
				p.row(fmt.Sprintf("%s: %s (site %s)", c.ID, c.Action, c.Site))
			}
		}
		for _, action := range slices.Sorted(maps.Keys(tally)) {
			if len(changes) > maxListed {
				p.row(fmt.Sprintf("%d %s", tally[action], action))
			}
		}
		if tally["added"] > 0 {
			p.row("`brine device list` shows whether the relay can log in.")
		}
	})
}

func deviceList() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "list",
		Short:   "List the devices, and say why those that are down are",
		Example: "  brine device list",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		devices, err := s.master.Devices(ctx)
		if err != nil {
			return err
		}
		return s.show(orEmpty(devices), func(p *page) {
			p.row("DEVICE", "SITE", "RELAY", "DRIVER", "STATE")
			for _, d := range devices {
				p.row(d.ID, d.Site, d.Relay, d.Driver, strings.TrimSuffix(upOrDown(d.Up)+": "+d.Problem, ": "))
			}
		})
	})
}

func deviceHistory() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "history ID",
		Short:   "List the saved versions of a device's configuration",
		Example: "  brine device history r1",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		versions, err := s.master.DeviceHistory(ctx, args[0])
		if err != nil {
			return err
		}
		return s.show(orEmpty(versions), func(p *page) {
			p.row("VERSION", "SAVED", "CAUSE", "USER", "JOB")
			for _, v := range versions {
				p.row(v.Version, v.Time.Local().Format(time.DateTime+" MST"), v.Cause, v.User, v.JID)
			}
		})
	})
}

// versionsIn reads up to two versions. Those that are left out are 0.
func versionsIn(args []string) (versions [2]int, err error) {
	for i, arg := range args {
		if versions[i], err = strconv.Atoi(arg); err != nil || versions[i] < 1 {
			return versions, optparse.Usagef("'%s' is no version; `brine device history ID` lists their numbers", arg)
		}
	}
	return versions, nil
}

func deviceDiff() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "diff ID [FROM [TO]]",
		Short:   "Compare two saved versions, by default the last two",
		Example: "  brine device diff r1\n  brine device diff r1 3 7",
		Args:    cobra.RangeArgs(1, 3),
	}, func(ctx context.Context, s *session, args []string) error {
		versions, err := versionsIn(args[1:])
		if err != nil {
			return err
		}
		diff, err := s.master.DeviceDiff(ctx, args[0], versions[0], versions[1])
		if err != nil {
			return err
		}
		return s.showText(diff, diff.Diff)
	})
}

// showText is show for text that has its own layout, and comes from a device.
func (s *session) showText(data any, text string) error {
	if s.json {
		return s.show(data, nil)
	}
	var safe strings.Builder
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, cell := range cells {
			cells[i] = remote.Word(cell)
		}
		safe.WriteString(strings.Join(cells, "\t") + "\n")
	}
	_, err := io.WriteString(s.stdout, safe.String())
	return err
}

func deviceRestore() *cobra.Command {
	var test bool
	var revertSeconds float64
	c := onMaster(&cobra.Command{
		Use:     "restore ID VERSION",
		Short:   "Make a saved version the device's running configuration",
		Example: "  brine device restore r1 3 --dry-run\n  brine device restore r1 3 --revert-in 5m",
		Args:    cobra.ExactArgs(2),
	}, func(ctx context.Context, s *session, args []string) error {
		versions, err := versionsIn(args[1:])
		if err != nil {
			return err
		}
		// This refuses an unknown device or version before there is a job.
		if _, err := s.master.DeviceDiff(ctx, args[0], versions[0], versions[0]); err != nil {
			return err
		}
		var revertIn string
		if revertSeconds > 0 {
			revertIn = fmt.Sprintf("%.0fs", math.Ceil(revertSeconds))
		}
		arguments, err := value.Pack([]any{versions[0], value.MapOf("test", test, "revert_in", revertIn, "__kwarg__", true)})
		if err != nil {
			return err
		}
		job, err := s.master.SubmitJob(ctx, client.JobRequest{Selector: remote.List(args[:1]), Call: client.Call{Function: "net.restore", PackedArgs: arguments}})
		if err = cmp.Or(err, remote.Awaited(job)); err != nil {
			return err
		}
		for outcome, err := range remote.Outcomes(ctx, s.master.Client, job.JID, 0) {
			if err != nil {
				return err
			}
			return s.showRestore(outcome)
		}
		return fmt.Errorf("job %s ended without an outcome", job.JID)
	})
	c.Flags().BoolVar(&test, "dry-run", false, "Show what would change, and change nothing.")
	secondsFlag(c, &revertSeconds, "revert-in", "Undo it after this `DURATION`, unless net.confirm_commit is run.")
	return c
}

func (s *session) showRestore(outcome remote.Outcome) error {
	data, _ := outcome.Value()
	if len(outcome.Return) > 0 { // under --json it does not come packed
		data, _ = pyjson.Load(string(outcome.Return))
	}
	result, ok := data.(*value.Map)
	switch {
	case !ok:
		return errors.New(remote.Word(value.Str(data)))
	case outcome.Code() != 0:
		return errors.New(remote.Word(result.Text("comment")))
	}
	return s.showText(outcome.Return, result.Text("diff")+result.Text("comment"))
}
