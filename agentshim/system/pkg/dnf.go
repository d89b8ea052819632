package pkg

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/pkgversion"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// rpmFormat makes rpm print what dnf list does.
const rpmFormat = `%{NAME}.%{ARCH} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE} @\n`

// dnf is the manager of Red Hat's family. It uses yum where there is no dnf.
type dnf struct{ c *funcs.Call }

func (dnf) program() string {
	if proc.Which("dnf") == "" && proc.Which("yum") != "" {
		return "yum"
	}
	return "dnf"
}

func (m dnf) argv(o repoOptions, words ...string) []string {
	argv := []string{m.program(), "-y"}
	if o.from() != "" {
		o.DisableRepo, o.EnableRepo = "*", o.from()
	}
	add := func(option string, settings any) {
		for _, setting := range funcs.Words(settings) {
			argv = append(argv, option+setting)
		}
	}
	add("--disablerepo=", o.DisableRepo)
	add("--enablerepo=", o.EnableRepo)
	add("--setopt=", o.SetOpt)
	return slices.Concat(argv, hostcmd.Flag(o.DisableExcludes != "", "--disableexcludes="+o.DisableExcludes), words)
}

func (m dnf) change(o installOptions, words ...string) error {
	words = slices.Concat(words, hostcmd.Flag(o.SkipVerify, "--nogpgcheck"), hostcmd.Flag(o.DownloadOnly, "--downloadonly"))
	_, err := hostcmd.RunWith(m.c, proc.Command{Argv: hostcmd.InScope(m.c, m.argv(o.repoOptions, words...)...), Env: o.environment(), MergeStderr: true})
	return err
}

func (dnf) compare(a, b string) int { return pkgversion.RPM(a, b) }

func (dnf) database() []string {
	return []string{"/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages"}
}

func (m dnf) readInventory() (*inventory, error) {
	out, err := hostcmd.Run(m.c, "rpm", "-qa", "--nodigest", "--nosignature", "--queryformat", rpmFormat)
	return &inventory{installed: m.parseList(out)}, err
}

// parseList reads rows of name.arch, version and repository, which dnf may wrap.
func (m dnf) parseList(out string) versions {
	found := versions{}
	for _, row := range regexp.MustCompile(`(?m)^(\S+\.\w+)\s+(?:0:)?(\S+-\S+)\s+\S+ *$`).FindAllStringSubmatch(out, -1) {
		if name := m.normalise(row[1]); !strings.HasSuffix(name, ".src") {
			found[name] = append(found[name], row[2])
		}
	}
	return found
}

func (m dnf) normalise(name string) string {
	for _, arch := range []string{"noarch", m.c.Grains.Text("osarch"), m.c.Grains.Text("cpuarch")} {
		if short, ok := strings.CutSuffix(name, "."+arch); ok {
			return short
		}
	}
	return name
}

func (m dnf) update(o repoOptions) (any, error) {
	if err := hostcmd.Do(m.c, m.argv(o, "--quiet", "clean", "expire-cache")...); err != nil {
		return false, err
	}
	r, err := hostcmd.Ask(m.c, m.argv(o, "--quiet", "check-update")...)
	if r.Status == 0 {
		return nil, err
	}
	return r.Status == 100, err // 100 says that there are updates
}

func (m dnf) list(o repoOptions, words ...string) (versions, error) {
	out, err := hostcmd.Run(m.c, m.argv(o, append([]string{"--quiet", "list"}, words...)...)...)
	if err != nil && strings.Contains(strings.ToLower(err.Error()), "no matching packages") {
		err = nil
	}
	return m.parseList(out), err
}

func (m dnf) candidates(names []string, o repoOptions) (map[string]string, error) {
	all, err := m.list(o, names...)
	newest := map[string]string{}
	for _, name := range names {
		if list := all[m.normalise(name)]; list != nil {
			newest[name] = slices.MaxFunc(list, m.compare)
		}
	}
	return newest, err
}

func (m dnf) offered(names []string, o repoOptions) (versions, error) {
	return m.list(o, append([]string{"--showduplicates"}, names...)...)
}

func (m dnf) upgrades(_ bool, o repoOptions) (*value.Map, error) {
	all, err := m.list(o, map[string]string{"dnf": "--upgrades", "yum": "updates"}[m.program()])
	pending := &value.Map{}
	for _, name := range all.matching("*") {
		pending.Set(name, slices.MaxFunc(all[name], m.compare))
	}
	return pending, err
}

func (m dnf) inspect(path string) (target, error) {
	out, err := hostcmd.Run(m.c, "rpm", "-qp", "--nosignature", "--queryformat", rpmFormat, path)
	for name, list := range m.parseList(out) {
		return target{name: name, version: list[0]}, nil
	}
	return target{}, cmp.Or(err, errors.New(path+" is no rpm"))
}

func (m dnf) owner(path string) (string, error) {
	r, err := hostcmd.Ask(m.c, "rpm", "-qf", "--queryformat", `%{NAME}\n`, "--", path)
	if r.Status != 0 {
		return "", err
	}
	name, _, _ := strings.Cut(r.Stdout, "\n")
	return name, err
}

func (dnf) files(name string) []string { return []string{"rpm", "-ql", name} }

func (m dnf) holds() (names []string, err error) {
	out, err := hostcmd.Run(m.c, m.program(), "--quiet", "versionlock", "list")
	// The three forms are those of dnf 5, dnf 4 and yum.
	for _, found := range regexp.MustCompile(`(?m)^(?:Package name: (\S+)|(\S+)-\d+:\S+|\d+:(\S+)-[^-\s]+-[^-\s]+)$`).FindAllStringSubmatch(out, -1) {
		names = append(names, cmp.Or(found[1:]...))
	}
	return names, err
}

func (m dnf) setHold(name string, on bool) (*value.Map, error) {
	if on {
		return change("", "hold"), hostcmd.Do(m.c, m.program(), "versionlock", "add", name)
	}
	return change("hold", ""), hostcmd.Do(m.c, m.program(), "versionlock", "delete", name)
}

func (m dnf) add(how step, targets []target, o installOptions) error {
	words := []string{[]string{"install", "downgrade", "reinstall"}[how]}
	words = append(words, hostcmd.Flag(how == stepInstall && m.program() == "dnf", "--best", "--allowerasing")...)
	for _, t := range targets {
		if t.version != "" {
			t.name = m.normalise(t.name) + "-" + pkgversion.WithoutEpoch(t.version)
		}
		words = append(words, cmp.Or(t.source, t.name))
	}
	return m.change(o, words...)
}

func (m dnf) remove(names []string, _ bool) error {
	return m.change(installOptions{}, append([]string{"remove"}, names...)...)
}

func (m dnf) upgradeAll(names []string, _ bool, o installOptions) error {
	return m.change(o, append([]string{"upgrade"}, names...)...)
}

func (m dnf) autoremove(bool) error { return m.change(installOptions{}, "autoremove") }
