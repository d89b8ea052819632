package saltconf

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// Minion is a minion's config, which an agent and salt-call also use.
type Minion struct {
	Config
	Paths

	ID                 string        `opt:"id"`
	Master             []string      `opt:"master" default:"salt"`
	MasterPort         int           `opt:"master_port" default:"4506" range:"1 65535"`
	PublishPort        int           `opt:"publish_port" default:"4505" range:"1 65535"`
	MasterFinger       string        `opt:"master_finger" default:"\"\""`
	KeySize            int           `opt:"keysize" default:"2048" range:"1024 16384"`
	AcceptanceWaitTime time.Duration `opt:"acceptance_wait_time" default:"10"`

	MineInterval int `opt:"mine_interval" default:"60" range:"1 5000000"` // minutes

	FileClient     string     `opt:"file_client" default:"remote" oneof:"remote local"`
	Saltenv        string     `opt:"saltenv" default:"null"`
	Test           bool       `opt:"test" default:"false"`
	Nodegroups     *value.Map `opt:"nodegroups"`
	AutosignGrains []string   `opt:"autosign_grains"`
	// Grains is the file grains, overridden by the option of that name.
	Grains *value.Map `opt:"grains" default:"{}"`

	Files
	Pillar
	States
	Display
}

// ReadMinion reads the file minion in dir, what it includes, and the file
// grains. An id that is not set comes from the file minion_id, or else from the
// host's name. An empty dir gives the defaults. The error lists every option
// that is wrong or blocking.
func ReadMinion(dir string, settings ...Setting) (*Minion, error) {
	r := new(reader)
	config, err := r.read(dir, "minion", settings)
	if err != nil {
		return nil, err
	}
	m := &Minion{Config: config}
	m.Opts.Set("__role", "minion")
	if m.Opts.Get("saltenv") == nil && m.Opts.Has("environment") {
		m.Opts.Set("saltenv", m.Opts.Get("environment"))
	}
	err = errors.Join(m.classify(minionCatalogue()), m.bind(m, "minion"))
	if m.FileClient == "local" {
		err = errors.Join(err, m.checkFiles(&m.Files, "roots"))
	}
	if err != nil {
		return nil, err
	}
	m.derive(&m.Paths, &m.Pillar, "minion")
	if err := m.findID(); err != nil {
		return nil, err
	}
	if dir != "" {
		static, err := r.file(filepath.Join(m.Dir, "grains"))
		if err != nil {
			return nil, err
		}
		static.Opts.Update(m.Grains)
		m.Grains = static.Opts
	}
	return m, nil
}

// CheckAgent refuses the options that ask a running minion for what the agent
// lacks, such as engines. salt-call has no need of it.
func (m *Minion) CheckAgent() error {
	errs := []error{m.refuse(maps.Collect(minionCatalogue().all()), refusedByAgent), m.checkLog(&m.Paths)}
	if m.FileClient == "local" {
		errs = append(errs, m.Errorf("file_client", "a running agent reads its files from its relay; use salt-call --local without one"))
	}
	if os.Getuid() == 0 && m.otherUser() != "" { // jobs would run as root, where the minion's did not
		errs = append(errs, m.Errorf("user", "the agent does not change its user; start it as %s", m.Opts.Text("user")))
	}
	return errors.Join(errs...)
}

func (m *Minion) findID() error {
	if m.ID == "" {
		cached, err := m.cachedID()
		if err != nil {
			return err
		}
		if cached == "" && value.Truthy(m.Opts.Get("id_function")) {
			return m.Errorf("id_function", "Brine runs no function to find its id; set id")
		}
		m.ID = cmp.Or(cached, m.guessID())
	}
	if domain := m.Opts.Text("append_domain"); domain != "" && !strings.HasSuffix(m.ID, domain) && !strings.HasSuffix(m.ID, ".") {
		if _, err := netip.ParseAddr(m.ID); err != nil {
			m.ID += "." + domain
		}
	}
	m.Opts.Set("id", m.ID)
	return nil
}

// cachedID returns the id that Salt noted when it first ran, if there is one.
func (m *Minion) cachedID() (string, error) {
	if m.Dir == "" || m.Opts.Get("minion_id_caching") == false {
		return "", nil
	}
	for _, dir := range []string{filepath.Join(m.RootDir, DefaultDir), m.Dir} {
		text, err := readText(filepath.Join(dir, "minion_id"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		line, _, _ := strings.Cut(text, "\n")
		if id := strings.TrimSpace(line); id != "" && id != "localhost" {
			return id, nil
		}
	}
	return "", nil
}

func (m *Minion) guessID() string {
	id := hostName()
	if value.Truthy(m.Opts.Get("minion_id_lowercase")) {
		id = strings.ToLower(id)
	}
	switch domain := m.Opts.Get("minion_id_remove_domain").(type) {
	case string:
		id = strings.TrimSuffix(id, "."+domain)
	case bool:
		if domain {
			id, _, _ = strings.Cut(id, ".")
		}
	}
	return id
}

// hostName returns the host's full name as far as /etc/hosts tells it. It asks
// no name server, which could hold up every command.
func hostName() string {
	name, _ := os.Hostname()
	hosts, _ := os.ReadFile("/etc/hosts")
	return qualify(cmp.Or(name, "localhost"), string(hosts))
}

func qualify(name, hosts string) string {
	for line := range strings.Lines(hosts) {
		line, _, _ = strings.Cut(line, "#")
		names := strings.Fields(line)
		i := slices.IndexFunc(names, func(full string) bool { return strings.HasPrefix(full, name+".") })
		if i > 0 && slices.Contains(names, name) {
			return names[i]
		}
	}
	return name
}
