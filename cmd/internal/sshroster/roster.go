// Package sshroster reads salt-ssh's flat roster. Start at [Parse]; a host's
// entry is checked only by [Roster.Spec], so one bad entry holds up no other.
package sshroster

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/master/client"
)

const maxFile = 16 << 20

// Roster has each host's entry, by id.
type Roster map[string]any

// Read reads a roster file.
func Read(path string) (Roster, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the roster: %w; name it with --roster-file", err)
	}
	roster, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return roster, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s is over %d MiB", path, maxFile>>20)
	}
	return data, err
}

// Parse reads a roster's text as plain data.
func Parse(data []byte) (Roster, error) {
	text := textfile.Clean(data)
	first, _, _ := strings.Cut(text, "\n")
	if strings.HasPrefix(first, "#!") && strings.TrimSpace(first[2:]) != "yaml" {
		return nil, fmt.Errorf("the renderers of %.40q are not run on a roster: render it to plain YAML first", first)
	}
	for line := range strings.Lines(text) {
		_, after, opened := strings.Cut(line, "{{")
		if !strings.HasPrefix(strings.TrimSpace(line), "#") && (opened && strings.Contains(after, "}}") || strings.HasPrefix(strings.TrimSpace(line), "{%")) {
			return nil, errors.New("it has Jinja, which is not run on a roster: render it to plain YAML first")
		}
	}
	loaded, err := yaml.Load(text)
	if err != nil {
		return nil, err
	}
	entries, _ := loaded.(*value.Map)
	if entries.Len() == 0 {
		return nil, errors.New("it lists no host: a roster is YAML, as in `web1: {host: 192.0.2.1, user: ops}`")
	}
	roster := Roster{}
	for id, entry := range entries.All() {
		roster[value.Str(id)] = entry
	}
	return roster, nil
}

// IDs lists the hosts, in order.
func (r Roster) IDs() []string { return slices.Sorted(maps.Keys(r)) }

// Spec describes a host for the masters, with its private key read. defaults has
// the fields that its entry may leave out, and siteKey is the key file for a host
// that is given neither key nor password.
func (r Roster) Spec(id string, defaults *value.Map, siteKey string) (client.DeviceRequest, error) {
	spec := client.DeviceRequest{ID: id, SSH: &client.HostLogin{Host: id, User: "root"}}
	entry, isMap := r[id].(*value.Map)
	if address, isText := r[id].(string); isText {
		entry = value.MapOf("host", address)
	} else if !isMap {
		return spec, fmt.Errorf("%s: expected an address, or fields such as host and user", id)
	}
	h := host{DeviceRequest: spec}
	for _, fields := range []*value.Map{defaults, entry} {
		for key, v := range fields.All() {
			if err := h.set(strings.ToLower(value.Str(key)), v); err != nil {
				return spec, fmt.Errorf("%s: %.40s: %w", id, value.Str(key), err)
			}
		}
	}
	if err := h.readKey(siteKey); err != nil {
		return spec, fmt.Errorf("%s: %w", id, err)
	}
	return h.DeviceRequest, nil
}

// host is an entry that is being read.
type host struct {
	client.DeviceRequest
	keyFile string
	options value.Map
}

func (h *host) set(key string, v any) (err error) {
	l := h.SSH
	texts := map[string]*string{
		"host": &l.Host, "user": &l.User, "passwd": &l.Password, "priv": &h.keyFile, "priv_passwd": &l.Passphrase,
		"host_key": &h.HostKey, "site": &h.Site,
	}
	switch {
	case v == nil:
	case texts[key] != nil:
		*texts[key], err = text(v, strings.HasSuffix(key, "passwd"))
	case key == "port":
		l.Port, err = number(v)
	case key == "timeout":
		l.Timeout, err = number(v)
	case key == "sudo":
		var isBool bool
		if l.Sudo, isBool = v.(bool); !isBool {
			err = errors.New("expected True or False")
		}
	case key == "grains":
		err = h.addOptions(value.MapOf("grains", v))
	case key == "minion_opts":
		err = h.addOptions(v)
	case key == "sudo_user" && v == "root", key == "tty" && v == false:
	default:
		err = refuse(key, append(slices.Sorted(maps.Keys(texts)), "port", "timeout", "sudo", "grains", "minion_opts"))
	}
	return err
}

func text(v any, secret bool) (string, error) {
	if s, isText := v.(string); isText && !strings.HasPrefix(s, "sdb://") {
		return s, nil
	} else if isText {
		return "", errors.New("sdb is not supported: give the value itself")
	}
	if _, isNumber := v.(int64); isNumber && !secret { // YAML may have changed a password's digits
		return value.Str(v), nil
	}
	return "", errors.New("expected text: put it in quotes")
}

func number(v any) (int, error) {
	n, err := strconv.ParseUint(value.Str(v), 10, 16)
	if err != nil || n == 0 {
		return 0, errors.New("expected a whole number from 1 to 65535")
	}
	return int(n), nil
}

func (h *host) addOptions(v any) (err error) {
	options, isMap := v.(*value.Map)
	if !isMap {
		return errors.New("expected a dict")
	}
	h.options.Update(options)
	h.SSH.Options, err = yaml.Dump(&h.options, yaml.Options{})
	return err
}

func refuse(key string, known []string) error {
	switch key {
	case "ssh_options", "remote_port_forwards", "identities_only":
		return errors.New("no options are passed to SSH; for a host behind a jump host, run a relay on its network")
	case "tty", "sudo_user":
		return errors.New("sudo runs as root, with no terminal and no password: allow that in sudoers")
	case "thin_dir", "cmd_umask", "set_path", "winrm", "ssh_pre_flight", "ssh_pre_flight_args":
		return errors.New("not supported: remove it; the agent needs no Python, and is kept in ~/.cache/brine-ssh")
	}
	return fmt.Errorf("a roster has no such field%s", suggest.Or(key, known, "it has "+strings.Join(known, ", ")))
}

func (h *host) readKey(siteKey string) error {
	path := h.keyFile
	switch {
	case path == "agent-forwarding":
		return errors.New("priv: a relay cannot use your SSH agent: name a key file")
	case path == "" && h.SSH.Password != "":
		return nil
	case path == "":
		path = siteKey
	case strings.HasPrefix(path, "~/"):
		path = filepath.Join(os.Getenv("HOME"), path[2:])
	}
	key, err := readFile(path)
	if err != nil {
		return fmt.Errorf("read its private key: %w; set priv or passwd", err)
	}
	if h.SSH.PrivateKey = textfile.Clean(key); !strings.Contains(h.SSH.PrivateKey, "PRIVATE KEY-----") {
		return fmt.Errorf("priv: %s is no private key in OpenSSH's or PEM form", path)
	}
	return nil
}
