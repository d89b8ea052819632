package sshkeys

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

const invalidKey = "Invalid public ssh key, most likely has spaces or invalid syntax"

// key is a line of authorized_keys.
type key struct{ options, kind, blob, comment string }

var keyLine = lazy.Regexp(`^(?:((?:[^\s"#]|"(?:[^"\\]|\\.)*")+)\s+)??((?:sk-)?(?:ssh-|ecdsa-|rsa-)[\w@.-]+)\s+(\S+)(.*)$`)

func parseKey(line string) (k key) {
	if found := keyLine().FindStringSubmatch(strings.TrimSpace(line)); found != nil {
		k = key{found[1], found[2], found[3], strings.Join(strings.Fields(found[4]), " ")}
	}
	return k
}

func (k key) String() string {
	return strings.TrimPrefix(k.options+" "+k.kind+" "+k.blob+" "+k.comment, " ")
}

func keysIn(lines []string) (keys []key) {
	for _, line := range lines {
		if k := parseKey(line); k.blob != "" {
			keys = append(keys, k)
		}
	}
	return keys
}

// put sets a key, and answers as ssh.check_key does: add, update or exists.
func (f *keyFile) put(k key) string {
	same := func(line string) bool { return parseKey(line).blob == k.blob }
	i := slices.IndexFunc(f.lines, same)
	if i >= 0 && parseKey(f.lines[i]) == parseKey(k.String()) {
		return "exists"
	}
	if f.lines = linefile.Put(f.lines, same, k.String()); i < 0 {
		return "add"
	}
	return "update"
}

func (f *keyFile) drop(blob string) bool {
	before := len(f.lines)
	f.lines = slices.DeleteFunc(f.lines, func(line string) bool { return blob != "" && parseKey(line).blob == blob })
	return len(f.lines) < before
}

type keyOptions struct {
	Enc     string `arg:"enc" default:"ssh-rsa" help:"The key's type, such as ssh-ed25519."`
	Comment string `arg:"comment" help:"A comment for the end of the line."`
	Options any    `arg:"options" help:"Options for sshd, such as no-pty."`
	Config  string `arg:"config" default:".ssh/authorized_keys" help:"The file: absolute, or relative to the user's home. %u is the user, and %h the home."`
	hashArgs
}

// key reads a bare key, or a whole line whose parts win over the options.
func (o keyOptions) key(text string) (key, error) {
	k := parseKey(text)
	if words := strings.Fields(text); k.blob == "" && len(words) > 0 {
		short := map[string]string{"r": "ssh-rsa", "rsa": "ssh-rsa", "d": "ssh-dss", "dsa": "ssh-dss", "dss": "ssh-dss",
			"e": "ecdsa-sha2-nistp256", "ecdsa": "ecdsa-sha2-nistp256", "ed25519": "ssh-ed25519"}
		k = key{kind: cmp.Or(short[o.Enc], o.Enc), blob: words[0], comment: strings.Join(words[1:], " ")}
	}
	k.options, k.comment = cmp.Or(k.options, strings.Join(funcs.Words(o.Options), ",")), cmp.Or(k.comment, o.Comment)
	if read := parseKey(k.String()); read.blob != k.blob || read.options != k.options || o.fingerprint(k.blob) == "" {
		return k, state.Failf(invalidKey)
	}
	return k, hostcmd.CheckLines(k.String())
}

type userArgs struct {
	User string `arg:"user,required" help:"The user."`
}

type keyArgs struct {
	Name   string `arg:"name,required" help:"The key: bare, or a whole line of authorized_keys."`
	Source string `arg:"source" help:"Address of a file of keys, to use in place of name."`
	userArgs
	keyOptions
}

// keys gives the keys that the state is about, and what Salt calls them.
func (a keyArgs) keys(c *state.Call) (keys []key, name string, err error) {
	if a.Source == "" {
		k, err := a.key(a.Name)
		return []key{k}, k.blob, err
	}
	path, err := hostcmd.Fetch(c.Call, a.Source, c.Env)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", state.Failf("Failed to add the ssh key. Source file %s is missing", a.Source)
	} else if err != nil {
		return nil, "", err
	}
	lines, err := linefile.Read(path)
	if keys = keysIn(lines); keys == nil {
		return nil, "", cmp.Or(err, state.Failf("No keys detected in %s. Is file properly formatted?", a.Source))
	}
	for i := range keys {
		keys[i].options = cmp.Or(strings.Join(funcs.Words(a.Options), ","), keys[i].options)
	}
	return keys, a.Name, hostcmd.CheckLines(keys[0].options)
}

func planKey(c *state.Call, a keyArgs) (state.Plan, error) {
	keys, name, bad := a.keys(c)
	f, err := open(c.Call, a.User, a.Config)
	if err = cmp.Or(bad, err); err != nil {
		return state.Plan{}, err
	}
	preview, verb, change := "", "added", "New"
	for _, k := range keys {
		if outcome := f.put(k); outcome != "exists" {
			if preview += "Set to " + outcome + ": " + k.blob + "\n"; outcome == "update" {
				verb, change = "updated", "Updated"
			}
		}
	}
	if preview == "" {
		return state.Settled("The authorized host key %s is already present for user %s", name, a.User), nil
	} else if a.Source == "" {
		preview = "Key " + name + " for user " + a.User + " is set to be " + verb
	}
	return state.Simple(preview, "The authorized host key "+name+" for user "+a.User+" was "+verb, value.MapOf(name, change),
		func() error { return f.save(c.Call) }), nil
}

func planNoKey(c *state.Call, a keyArgs) (state.Plan, error) {
	keys, name, bad := a.keys(c)
	f, err := open(c.Call, a.User, a.Config)
	if a.Source != "" { // a bare key that is invalid is simply absent
		err = cmp.Or(bad, err)
	}
	preview := ""
	for _, k := range keys {
		if f.drop(k.blob) {
			preview += "Set to remove: " + k.blob + "\n"
		}
	}
	if preview == "" {
		plan := state.Simple("", "Key not present", nil, func() error { return nil })
		plan.Probe = func() (state.Report, error) { return state.Report{Comment: "Key is already absent"}, nil }
		return plan, err
	} else if a.Source == "" {
		preview = "Key " + name + " for user " + a.User + " is set for removal"
	}
	return state.Simple(preview, "Key removed", value.MapOf(name, "Removed"), func() error { return f.save(c.Call) }), err
}

type keysArgs struct {
	Name string `arg:"name" help:"Any word."`
	Keys any    `arg:"ssh_keys,required" help:"The keys: bare, or whole lines of authorized_keys."`
	userArgs
	keyOptions
}

func planKeys(c *state.Call, a keysArgs) (state.Plan, error) {
	f, err := open(c.Call, a.User, a.Config)
	var keys []key
	for _, text := range value.Listed(a.Keys) {
		k, bad := a.key(value.Str(text))
		keys, err = append(keys, k), cmp.Or(err, bad)
	}
	changes := &value.Map{}
	var preview, done []string
	for _, old := range keysIn(f.lines) {
		if !slices.ContainsFunc(keys, func(k key) bool { return k.blob == old.blob }) && f.drop(old.blob) {
			changes.Set(old.blob, "Key removed")
			preview = append(preview, old.blob+" Key set for removal")
		}
	}
	for _, k := range keys {
		comment := "The authorized host key " + k.blob + " is already present for user " + a.User
		if outcome := f.put(k); outcome == "exists" {
			done = append(done, comment)
		} else {
			changes.Set(k.blob, map[string]string{"add": "New", "update": "Updated"}[outcome])
			comment = "Key " + k.blob + " for user " + a.User + " is set to be " + strings.TrimSuffix(outcome, "e") + "ed"
		}
		preview = append(preview, comment)
	}
	if changes.Len() == 0 {
		return state.Settled("%s", strings.Join(done, "\n")), err
	}
	return state.Simple(strings.Join(preview, "\n"), strings.Join(done, "\n"), changes, func() error { return f.save(c.Call) }), err
}

type setKeyArgs struct {
	userArgs
	Key string `arg:"key,required" help:"The key, without its type."`
	keyOptions
}

type removeKeyArgs struct {
	userArgs
	Key    string `arg:"key,required" help:"The key, without its type."`
	Config string `arg:"config" default:".ssh/authorized_keys" help:"The file: absolute, or relative to the user's home."`
	hashArgs
}

type listKeysArgs struct {
	userArgs
	Config string `arg:"config" default:".ssh/authorized_keys" help:"The file: absolute, or relative to the user's home."`
	hashArgs
}

func authFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("ssh.auth_keys", "Describe the keys that may sign in as a user.", func(c *funcs.Call, a listKeysArgs) (any, error) {
			f, err := open(c, a.User, a.Config)
			all := &value.Map{}
			for _, k := range keysIn(f.lines) {
				options := strings.FieldsFunc(k.options, func(r rune) bool { return r == ',' })
				all.Set(k.blob, value.MapOf("enc", k.kind, "comment", k.comment, "options", options, "fingerprint", a.fingerprint(k.blob)))
			}
			return all, cmp.Or(err, a.Check())
		}),
		funcs.Define("ssh.set_auth_key", "Let a key sign in as a user.", func(c *funcs.Call, a setKeyArgs) (any, error) {
			k, bad := a.key(a.Key)
			f, err := open(c, a.User, a.Config)
			if err = cmp.Or(bad, err); err != nil {
				return nil, err
			} else if outcome := f.put(k); outcome != "exists" {
				return map[string]string{"add": "new", "update": "replace"}[outcome], f.save(c)
			}
			return "no change", nil
		}),
		funcs.Define("ssh.rm_auth_key", "Keep a key from signing in as a user.", func(c *funcs.Call, a removeKeyArgs) (any, error) {
			f, err := open(c, a.User, a.Config)
			if err != nil || !f.drop(a.Key) {
				return "Key not present", err
			}
			return "Key removed", f.save(c)
		}),
	}
}
