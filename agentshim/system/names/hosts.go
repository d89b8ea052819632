// Package names edits the files that give names to addresses and mailboxes:
// Salt's states host and alias, and the functions of hosts and aliases that they use.
// [Funcs] and [States] list them.
package names

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("host.present", "Give addresses a name in the hosts file.", planHost),
		state.Define("host.absent", "Take a name from addresses in the hosts file.", planNoHost),
		state.Define("host.only", "Give an address exactly these names in the hosts file.", planOnly),
		state.Define("alias.present", "Set a mail alias.", planAlias),
		state.Define("alias.absent", "Remove a mail alias.", planNoAlias),
	}
}

// Funcs returns the execution functions of this package.
func Funcs() []*funcs.Func {
	editor := func(name, doc string, edit func(*file, string, string)) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a pairArgs) (any, error) {
			f, err := open(c, "hosts.file", "/etc/hosts")
			if err = cmp.Or(err, hostcmd.CheckLines(a.IP, a.Alias)); err != nil {
				return nil, err
			}
			edit(f, a.IP, a.Alias)
			return true, f.save()
		})
	}
	return append(aliasFuncs(),
		editor("hosts.add_host", "Give an address one more name in the hosts file.", (*file).addName),
		editor("hosts.rm_host", "Take a name from an address in the hosts file.", (*file).removeName),
		editor("hosts.set_host", "Replace an address's names in the hosts file.", (*file).setNames),
	)
}

type pairArgs struct {
	IP    string `arg:"ip,required" help:"An address."`
	Alias string `arg:"alias,required" help:"A name."`
}

// file is the hosts or aliases file, with the edits so far.
type file struct {
	path  string
	lines []string
}

func open(c *funcs.Call, option, fallback string) (*file, error) {
	f := &file{path: cmp.Or(c.Opts.Text(option), c.Pillar.Text(option), fallback)}
	var err error
	f.lines, err = linefile.Read(f.path)
	return f, err
}

func (f *file) save() error { return linefile.Write(f.path, f.lines) }

// host is what the hosts file says of one address.
type host struct {
	ip, comment string
	names       []string
}

func parseHost(line string) (h host) {
	entry, comment, _ := strings.Cut(line, "#")
	if words := strings.Fields(entry); len(words) > 0 {
		h = host{words[0], strings.TrimSpace(comment), words[1:]}
	}
	return h
}

func (h host) String() string {
	if len(h.names) == 0 {
		return ""
	}
	return strings.Join(append([]string{h.ip, strings.Join(h.names, " ")}, hostcmd.Flag(h.comment != "", "# "+h.comment)...), "\t\t")
}

// host gathers the lines of one address.
func (f *file) host(ip string) host {
	all := host{ip: ip}
	for _, line := range f.lines {
		if h := parseHost(line); h.ip == ip {
			all.names, all.comment = append(all.names, h.names...), cmp.Or(h.comment, all.comment)
		}
	}
	return all
}

func (f *file) put(h host) {
	f.lines = linefile.Put(f.lines, func(line string) bool { return parseHost(line).ip == h.ip }, h.String())
}

// tidy lays the file out as Salt does when it adds to it: a line for each address.
func (f *file) tidy() {
	for _, line := range f.lines {
		if ip := parseHost(line).ip; ip != "" {
			f.put(f.host(ip))
		}
	}
	f.lines = slices.DeleteFunc(f.lines, func(line string) bool { return strings.TrimSpace(line) == "" })
}

func (f *file) addName(ip, name string) {
	if h := f.host(ip); !slices.Contains(h.names, name) {
		h.names = append(h.names, name)
		f.put(h)
		f.tidy()
	}
}

func (f *file) setNames(ip, names string) { f.put(host{ip: ip, names: strings.Fields(names)}) }

func (f *file) removeName(ip, name string) {
	var kept []string
	for _, line := range f.lines {
		h := parseHost(line)
		if h.ip != ip || !slices.Contains(h.names, name) {
			kept = append(kept, line)
		} else if h.names = slices.DeleteFunc(h.names, func(n string) bool { return n == name }); len(h.names) > 0 {
			kept = append(kept, ip+"\t\t"+strings.Join(h.names, " ")+" "+strings.Join(hostcmd.Flag(h.comment != "", "#", h.comment), " "))
		}
	}
	f.lines = kept
}

type noHostArgs struct {
	Name string `arg:"name,required" help:"The name."`
	IP   any    `arg:"ip,required" help:"An address, or a list of them."`
}

type hostArgs struct {
	noHostArgs
	Comment string `arg:"comment" help:"A comment for the end of the line."`
	Clean   bool   `arg:"clean" help:"Take the name from other addresses."`
}

func texts(v any) []string { return value.StrEach(value.Listed(v)) }

func planHost(c *state.Call, a hostArgs) (state.Plan, error) {
	f, err := open(c.Call, "hosts.file", "/etc/hosts")
	if err = cmp.Or(err, hostcmd.CheckLines(a.Name, a.Comment)); err != nil {
		return state.Plan{}, err
	}
	var preview, done, warnings []string
	changes := &value.Map{}
	note := func(kind, ip, what, would, did string) {
		preview, done = append(preview, fmt.Sprintf(would, what, ip)), append(done, fmt.Sprintf(did, what, ip))
		if kind != "" {
			byIP := changes.Map(kind).Clone()
			byIP.Set(ip, value.NewList(what))
			changes.Set(kind, byIP)
		}
	}
	for _, ip := range texts(a.IP) {
		if _, err := netip.ParseAddr(ip); err != nil {
			return state.Plan{}, state.Failf("Invalid IP Address for %s (%s)", a.Name, ip)
		}
		if h := f.host(ip); !slices.Contains(h.names, a.Name) {
			f.addName(ip, a.Name)
			note("added", ip, a.Name, "Host %s (%s) would be added", "Added host %s (%s)")
		} else if a.Comment == "" || a.Comment == h.comment {
			note("", ip, a.Name, "Host %s (%s) already present", "Host %s (%s) already present")
		}
		if h := f.host(ip); a.Comment != "" && a.Comment != h.comment {
			f.put(host{ip, a.Comment, h.names})
			f.tidy()
			note("comment_added", ip, a.Comment, "Comment for %[2]s (%[1]s) would be added", "Set comment for host %[2]s (%[1]s)")
		}
	}
	for _, line := range f.lines {
		if h := parseHost(line); !slices.Contains(h.names, a.Name) || slices.Contains(texts(a.IP), h.ip) {
			continue
		} else if a.Clean {
			f.removeName(h.ip, a.Name)
			note("removed", h.ip, a.Name, "Host %s (%s) would be removed", "Removed host %s (%s)")
		} else {
			warnings = append(warnings, fmt.Sprintf("Host %[1]s present for IP address %[2]s. To get rid of this warning, either run this state with "+
				"'clean' set to True to remove %[1]s from %[2]s, or add %[2]s to the 'ip' argument.", a.Name, h.ip))
		}
	}
	plan := state.Plan{Report: state.Report{Comment: strings.Join(preview, "\n"), Changes: changes, Warnings: warnings}}
	if changes.Len() > 0 {
		plan.Apply = func() (state.Report, error) {
			return state.Report{Comment: strings.Join(done, "\n"), Changes: changes, Warnings: warnings}, f.save()
		}
	}
	return plan, nil
}

func planNoHost(c *state.Call, a noHostArgs) (state.Plan, error) {
	f, err := open(c.Call, "hosts.file", "/etc/hosts")
	var preview, done []string
	for _, ip := range texts(a.IP) {
		pair := a.Name + " (" + ip + ")"
		if slices.Contains(f.host(ip).names, a.Name) {
			f.removeName(ip, a.Name)
			preview, done = append(preview, "Host "+pair+" needs to be removed"), append(done, "Removed host "+pair)
		} else {
			preview, done = append(preview, "Host "+pair+" already absent"), append(done, "Host "+pair+" already absent")
		}
	}
	if slices.Equal(preview, done) {
		return state.Settled("%s", strings.Join(done, "\n")), err
	}
	return state.Simple(strings.Join(preview, "\n"), strings.Join(done, "\n"), value.MapOf("host", a.Name), f.save), err
}

type onlyArgs struct {
	Name      string `arg:"name,required" help:"The address."`
	Hostnames any    `arg:"hostnames,required" help:"Its names; none removes it."`
}

func planOnly(c *state.Call, a onlyArgs) (state.Plan, error) {
	f, err := open(c.Call, "hosts.file", "/etc/hosts")
	err = cmp.Or(err, hostcmd.CheckLines(a.Name))
	old, wanted := strings.Join(f.host(a.Name).names, " "), strings.Join(strings.Fields(strings.Join(texts(a.Hostnames), " ")), " ")
	if old == wanted {
		return state.Settled(`IP address %s already set to "%s"`, a.Name, wanted), err
	}
	f.setNames(a.Name, wanted)
	what := fmt.Sprintf(`%s from "%s" to "%s"`, a.Name, old, wanted)
	return state.Simple("Would change "+what, "successfully changed "+what, value.MapOf(a.Name, value.MapOf("old", old, "new", wanted)), f.save), err
}
