// Package virt manages virtual machines through libvirt's own client, virsh: a
// part of the module and the states virt of Salt 3007. [Funcs] and [States] list
// them.
package virt

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type connectionArgs struct {
	Connection string `arg:"connection,keyword" help:"libvirt's URI; the setting virt:connection:uri, or else libvirt's default, unless given."`
}

// host is a hypervisor.
type host struct {
	c   *funcs.Call
	uri string
}

func (a connectionArgs) host(c *funcs.Call) host {
	configured, _ := c.Invoke("config.get", []any{"virt:connection:uri"}, nil) // without it there is no setting
	return host{c, cmp.Or(a.Connection, value.Text(configured))}
}

func (h host) command(words ...string) []string {
	return slices.Concat([]string{"virsh", "--quiet"}, hostcmd.Option("--connect", h.uri), words)
}

func (h host) virsh(words ...string) (string, error) { return hostcmd.Run(h.c, h.command(words...)...) }

// on runs a command for one machine. virsh would take a number for another's id.
func (h host) on(name, command string, more ...string) (string, error) {
	if _, err := strconv.Atoi(name); err == nil {
		listed, err := h.virsh("list", "--all", "--uuid", "--name")
		for _, line := range linefile.Split(listed) {
			if uuid, own, _ := strings.Cut(line, " "); strings.TrimSpace(own) == name {
				return h.on(uuid, command, more...)
			}
		}
		return "", cmp.Or(err, errNoMachine(name))
	}
	return h.virsh(append([]string{command, "--domain=" + name}, more...)...)
}

func (h host) list(flags ...string) ([]string, error) {
	out, err := h.virsh(append([]string{"list", "--name"}, flags...)...)
	return slices.DeleteFunc(append([]string{}, linefile.Split(out)...), func(name string) bool { return name == "" }), err
}

func (h host) define(xml string) error {
	_, err := hostcmd.RunWith(h.c, proc.Command{Argv: h.command("define", "/dev/stdin"), Stdin: xml})
	return err
}

// facts are lines of the form "Key: value".
type facts map[string]string

func parseFacts(out string, err error) (facts, error) {
	f := facts{}
	for line := range strings.Lines(out) {
		key, text, _ := strings.Cut(line, ":")
		f[key] = strings.TrimSpace(text)
	}
	return f, err
}

func (h host) info(name string) (facts, error) { return parseFacts(h.on(name, "dominfo")) }

// number drops a fact's unit.
func (f facts) number(key string) int64 {
	n, _ := strconv.ParseFloat(strings.TrimRight(f[key], " KiBMHzs"), 64)
	return int64(n)
}

// state is Salt's word, which is shutdown for a machine that is off.
func (f facts) state() string {
	return cmp.Or(map[string]string{"shut off": "shutdown", "in shutdown": "shutdown", "idle": "running", "no state": "running"}[f["State"]], f["State"])
}

type machineArgs struct {
	Name string `arg:"name,required" help:"The machine."`
	connectionArgs
}

type someArgs struct {
	Name string `arg:"vm_" help:"A machine; all unless given."`
	connectionArgs
}

// each tells something of one machine, or of all.
func (a someArgs) each(c *funcs.Call, tell func(h host, name string, f facts) (any, error)) (any, error) {
	h, names, all := a.host(c), []string{a.Name}, &value.Map{}
	var err error
	if a.Name == "" {
		names, err = h.list("--all")
	}
	for _, name := range names {
		f, err := h.info(name)
		if err != nil {
			return nil, err
		}
		told, err := tell(h, name, f)
		if err != nil {
			return nil, err
		}
		all.Set(name, told)
	}
	return all, err
}

type settingArgs struct {
	machineArgs
	State any `arg:"state" default:"on" help:"on or off."`
}

type xmlArgs struct {
	XML string `arg:"xml,required" help:"libvirt's XML for a machine; for define_xml_path, a file that holds it."`
	connectionArgs
}

// Funcs returns the execution functions of this package.
func Funcs() []*funcs.Func {
	all := []*funcs.Func{
		funcs.Define("virt.node_info", "Describe the hypervisor's processors and memory.", nodeInfo),
		funcs.Define("virt.vm_state", "Tell whether machines are running, paused or shut down.", func(c *funcs.Call, a someArgs) (any, error) {
			return a.each(c, func(_ host, _ string, f facts) (any, error) { return f.state(), nil })
		}),
		funcs.Define("virt.vm_info", "Describe machines.", func(c *funcs.Call, a someArgs) (any, error) { return a.each(c, describe) }),
		funcs.Define("virt.get_xml", "Return a machine's XML.", func(c *funcs.Call, a machineArgs) (any, error) { return a.host(c).on(a.Name, "dumpxml") }),
		funcs.Define("virt.get_macs", "List a machine's MAC addresses.", func(c *funcs.Call, a machineArgs) (any, error) {
			d, err := a.host(c).domain(a.Name)
			return d.nics().Keys(), err
		}),
		funcs.Define("virt.init", "Define a machine, and start it.", initMachine),
		funcs.Define("virt.define_xml_str", "Define a machine from XML.", func(c *funcs.Call, a xmlArgs) (any, error) { return true, a.host(c).define(a.XML) }),
		funcs.Define("virt.define_xml_path", "Define a machine from a file of XML.", func(c *funcs.Call, a xmlArgs) (any, error) {
			xml, err := hostfs.Read(a.XML)
			if err != nil {
				return nil, err
			}
			return true, a.host(c).define(xml)
		}),
		funcs.Define("virt.set_autostart", "Say whether a machine starts with its host.", func(c *funcs.Call, a settingArgs) (any, error) {
			return true, a.host(c).autostart(a.Name, a.State == "on" || a.State == true)
		}),
	}
	for name, flags := range map[string][]string{"list_domains": {"--all"}, "list_active_vms": nil, "list_inactive_vms": {"--inactive"}} {
		all = append(all, funcs.Define("virt."+name, "List machines by name.", func(c *funcs.Call, a connectionArgs) (any, error) {
			return a.host(c).list(flags...)
		}))
	}
	for name, command := range commands() {
		all = append(all, funcs.Define("virt."+name, "Do to a machine what `virsh "+command+"` does.", func(c *funcs.Call, a machineArgs) (any, error) {
			_, err := a.host(c).on(a.Name, command)
			return true, err
		}))
	}
	return all
}

// commands gives virsh's name for each of Salt's.
func commands() map[string]string {
	return map[string]string{"start": "start", "shutdown": "shutdown", "stop": "destroy", "reboot": "reboot", "reset": "reset",
		"pause": "suspend", "resume": "resume", "undefine": "undefine"}
}

func (h host) autostart(name string, on bool) error {
	_, err := h.on(name, "autostart", hostcmd.Flag(!on, "--disable")...)
	return err
}

func nodeInfo(c *funcs.Call, a connectionArgs) (any, error) {
	f, err := parseFacts(a.host(c).virsh("nodeinfo"))
	return value.MapOf("cpucores", f.number("Core(s) per socket"), "cpumhz", f.number("CPU frequency"), "cpumodel", f["CPU model"],
		"cpus", f.number("CPU(s)"), "cputhreads", f.number("Thread(s) per core"), "numanodes", f.number("NUMA cell(s)"),
		"phymemory", f.number("Memory size")>>10, "sockets", f.number("CPU socket(s)")), err
}

func describe(h host, name string, f facts) (any, error) {
	d, err := h.domain(name)
	disks := &value.Map{}
	for _, disk := range d.Disks {
		disks.Set(disk.Target.Dev, value.MapOf("file", disk.Source.String(), "type", disk.Device))
	}
	return value.MapOf("cpu", f.number("CPU(s)"), "cputime", f.number("CPU time")*1e9, "disks", disks, "nics", d.nics(), "uuid", f["UUID"],
		"maxMem", f.number("Max memory"), "mem", f.number("Used memory"), "state", f.state()), err
}
