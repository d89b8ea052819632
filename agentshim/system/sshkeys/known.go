package sshkeys

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// hostKey is a line of known_hosts.
type hostKey struct{ hosts, kind, blob string }

func parseHostKey(line string) (k hostKey) {
	if words := strings.Fields(line); len(words) >= 3 && !strings.ContainsAny(words[0][:1], "#@") {
		k = hostKey{words[0], words[1], words[2]}
	}
	return k
}

// hashed hides a host's name as ssh-keygen -H does.
func hashed(name string, salt []byte) string {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return "|1|" + base64.StdEncoding.EncodeToString(salt) + "|" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func (k hostKey) isFor(name string) bool {
	if parts := strings.Split(k.hosts, "|"); len(parts) == 4 {
		salt, err := base64.StdEncoding.DecodeString(parts[2])
		return err == nil && hashed(name, salt) == k.hosts
	}
	return slices.Contains(strings.Split(strings.ToLower(k.hosts), ","), name)
}

type hostOptions struct {
	Enc     string `arg:"enc" help:"Type of the key, such as ssh-ed25519."`
	Port    int    `arg:"port" default:"22" help:"Port of the host's sshd."`
	Hash    bool   `arg:"hash_known_hosts" default:"true" help:"Hide the host's name in the file."`
	Timeout int    `arg:"timeout" default:"5" help:"Seconds to wait for the host."`
	hashArgs
}

// label is how the file names a host.
func (o hostOptions) label(host string) string {
	if o.Port != 22 {
		host = "[" + host + "]:" + strconv.Itoa(o.Port)
	}
	return strings.ToLower(host)
}

func (o hostOptions) scan(c *funcs.Call, host string) (keys []hostKey, err error) {
	if err := hostcmd.CheckNames(host); err != nil {
		return nil, err
	}
	r, err := hostcmd.Ask(c, slices.Concat([]string{"ssh-keyscan", "-p", strconv.Itoa(o.Port), "-T", strconv.Itoa(o.Timeout)},
		hostcmd.Option("-t", o.Enc), hostcmd.Flag(o.Hash, "-H"), []string{host})...)
	for _, line := range linefile.Split(r.Stdout) {
		if k := parseHostKey(line); k.blob != "" {
			keys = append(keys, k)
		}
	}
	return keys, err
}

// show gives None for no keys.
func (a hashArgs) show(keys []hostKey) any {
	if keys == nil {
		return nil
	}
	shown := &value.List{}
	for _, k := range keys {
		shown.Items = append(shown.Items, value.MapOf("hostname", k.hosts, "key", k.blob, "enc", k.kind, "fingerprint", a.fingerprint(k.blob)))
	}
	return shown
}

type knownArgs struct {
	Name        string `arg:"name,required" help:"The host."`
	User        string `arg:"user" help:"Whose file it is; the system's unless given."`
	Config      string `arg:"config" help:"The file: absolute, or relative to the user's home."`
	Key         string `arg:"key" help:"The key; the host is asked unless given."`
	Fingerprint string `arg:"fingerprint" help:"Fingerprint that the host's key must have, as pairs of hex digits."`
	hostOptions
}

// stored opens the file, and finds the host's keys in it.
func (a *knownArgs) stored(c *funcs.Call) (f *keyFile, keys []hostKey, err error) {
	if a.User == "" {
		a.Config = cmp.Or(a.Config, "/etc/ssh/ssh_known_hosts")
	}
	a.Config = cmp.Or(a.Config, ".ssh/known_hosts")
	f, err = open(c, a.User, a.Config)
	for _, line := range f.lines {
		if k := parseHostKey(line); k.isFor(a.label(a.Name)) {
			keys = append(keys, k)
		}
	}
	return f, keys, err
}

// forget drops the host's keys of one type or, for "", of all.
func (a knownArgs) forget(f *keyFile, kind string) {
	f.lines = slices.DeleteFunc(f.lines, func(line string) bool {
		k := parseHostKey(line)
		return k.isFor(a.label(a.Name)) && (kind == "" || k.kind == kind)
	})
}

func (a knownArgs) accepts(k hostKey) bool {
	return (a.Key == "" || k.blob == a.Key) && (a.Fingerprint == "" || a.fingerprint(k.blob) == a.Fingerprint) &&
		(a.Key+a.Fingerprint != "" || strings.Contains(k.kind, a.Enc))
}

func planKnown(c *state.Call, a knownArgs) (state.Plan, error) {
	switch {
	case a.Key != "" && a.Fingerprint != "" && a.fingerprint(a.Key) != a.Fingerprint:
		return state.Plan{}, state.Failf(`The "fingerprint" is not the %s fingerprint of "key". Give one of them, or set "fingerprint_hash_type".`, a.HashType)
	case a.Key != "" && a.Enc == "":
		return state.Plan{}, state.Failf(`Required argument "enc" if using "key" argument.`)
	case a.Key != "" && (a.fingerprint(a.Key) == "" || len(strings.Fields(a.Name+" "+a.Enc+" "+a.Key)) != 3):
		return state.Plan{}, state.Failf(invalidKey)
	}
	f, old, err := a.stored(c.Call)
	if slices.ContainsFunc(old, a.accepts) {
		plan := state.Simple("", a.Name+" already exists in "+a.Config, nil, func() error { return nil })
		plan.Probe = func() (state.Report, error) {
			return state.Report{Comment: "Host " + a.Name + " is already in " + a.Config}, nil
		}
		return plan, err
	}
	preview := "Key for " + a.Name + " is set to be " + map[bool]string{true: "added to ", false: "updated in "}[old == nil] + a.Config
	return state.Plan{Report: state.Report{Comment: preview}, Apply: func() (state.Report, error) { return a.record(c.Call, f, old) }}, err
}

func (a knownArgs) record(c *funcs.Call, f *keyFile, old []hostKey) (report state.Report, err error) {
	keys := []hostKey{{a.label(a.Name), a.Enc, a.Key}}
	shown := any(value.NewList(value.MapOf("hostname", a.Name, "enc", a.Enc, "key", a.Key)))
	if a.Key == "" {
		if keys, err = a.scan(c, a.Name); keys == nil {
			return report, cmp.Or(err, state.Failf("Unable to receive remote host keys"))
		}
		// Only the key that the fingerprint vouches for is kept.
		if keys = slices.DeleteFunc(keys, func(k hostKey) bool { return !a.accepts(k) }); len(keys) == 0 {
			return report, state.Failf("Remote host public keys found but none of their fingerprints match the one you have provided")
		}
		shown = a.show(keys)
	} else if a.Hash {
		keys[0].hosts = hashed(keys[0].hosts, []byte(rand.Text())[:sha1.Size])
	}
	for _, k := range keys {
		a.forget(f, k.kind)
		f.lines = append(f.lines, k.hosts+" "+k.kind+" "+k.blob)
	}
	if err := f.save(c); err != nil {
		return report, err
	}
	switch report.Changes = value.MapOf("old", a.show(old), "new", shown); {
	case a.Key != "":
		report.Comment = a.Name + "'s key saved to " + a.Config + " (key: " + a.Key + ")"
	case a.Fingerprint != "":
		report.Comment = a.Name + "'s key saved to " + a.Config + " (fingerprint: " + a.Fingerprint + ")"
	case a.Enc != "":
		report.Comment = a.Name + "'s " + a.Enc + " key saved to " + a.Config + " (key: " + keys[0].blob + ")"
	default:
		report.Comment = a.Name + "'s key(s) saved to " + a.Config
	}
	return report, nil
}

func planUnknown(c *state.Call, a knownArgs) (state.Plan, error) {
	f, old, err := a.stored(c.Call)
	if old == nil {
		return state.Settled("Host is already absent"), err
	}
	a.forget(f, "")
	return state.Simple("Key for "+a.Name+" is set to be removed from "+a.Config, f.path+" updated.", value.MapOf("old", a.show(old), "new", nil),
		func() error { return f.save(c.Call) }), err
}

type scanArgs struct {
	Host string `arg:"hostname,required" help:"The host."`
	hostOptions
}

type storedArgs struct {
	userArgs
	Host   string `arg:"hostname,required" help:"The host."`
	Config string `arg:"config" help:"The file: absolute, or relative to the user's home."`
	Port   int    `arg:"port" default:"22" help:"Port of the host's sshd."`
	hashArgs
}

func knownFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("ssh.recv_known_host_entries", "Ask a host for its keys; None if it gives none.", func(c *funcs.Call, a scanArgs) (any, error) {
			keys, err := a.scan(c, a.Host)
			return a.show(keys), cmp.Or(err, a.Check())
		}),
		funcs.Define("ssh.get_known_host_entries", "Return a host's keys in known_hosts, or None.", func(c *funcs.Call, a storedArgs) (any, error) {
			_, keys, err := (&knownArgs{Name: a.Host, User: a.User, Config: a.Config, hostOptions: hostOptions{Port: a.Port}}).stored(c)
			return a.show(keys), cmp.Or(err, a.Check())
		}),
	}
}
