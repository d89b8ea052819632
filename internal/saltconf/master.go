package saltconf

import (
	"errors"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
)

// Master is a master's config.
type Master struct {
	Config
	Paths

	ID          string `opt:"id" help:"The master's name; the host's with '_master' unless set."`
	User        string `opt:"user" default:"root" help:"Who a master that root started then runs as."`
	Interface   string `opt:"interface" default:"0.0.0.0" help:"The address to listen on."`
	IPv6        bool   `opt:"ipv6" help:"Listen on IPv6 too."`
	PublishPort int    `opt:"publish_port" default:"4505" range:"0 65535" help:"Where minions take jobs."`
	RetPort     int    `opt:"ret_port" default:"4506" range:"0 65535" help:"Where minions sign in and make requests."`

	AutoAccept               bool          `opt:"auto_accept" default:"false" help:"Accept every new key."`
	AutosignFile             string        `opt:"autosign_file" rooted:"true" help:"Accept new keys whose ids match a line of this file: a glob or a regular expression."`
	AutorejectFile           string        `opt:"autoreject_file" rooted:"true" help:"Reject those that match a line of this one, whatever else would accept them."`
	AutosignGrainsDir        string        `opt:"autosign_grains_dir" rooted:"true" help:"Accept a node that shows a grain whose value is a line of the file of that name here."`
	AutosignTimeout          int           `opt:"autosign_timeout" default:"120" range:"0 100000000" help:"For how many minutes a file in 'pki_dir/minions_autosign' accepts the id of its name, once; 0 for no limit."`
	PermissivePKIAccess      bool          `opt:"permissive_pki_access" default:"false" help:"Use those files even if their group may write to them."`
	MaxMinions               int           `opt:"max_minions" default:"0" help:"How many minions may be signed in; 0 for any number."`
	KeySize                  int           `opt:"keysize" default:"2048" range:"2048 16384" help:"The bits of a new key pair."`
	SignPubMessages          bool          `opt:"sign_pub_messages" default:"true" help:"Sign jobs for the minions that check."`
	MasterSignPubkey         bool          `opt:"master_sign_pubkey" default:"false" help:"Prove the master's key, for 'verify_master_pubkey_sign'."`
	MasterSignKeyName        string        `opt:"master_sign_key_name" default:"master_sign" help:"The key pair in 'pki_dir' that proves it."`
	MasterUsePubkeySignature bool          `opt:"master_use_pubkey_signature" default:"false" help:"Use a stored signature instead of that pair."`
	MasterPubkeySignature    string        `opt:"master_pubkey_signature" default:"master_pubkey_signature" help:"The file in 'pki_dir' that holds it."`
	RequestServerTTL         time.Duration `opt:"request_server_ttl" default:"0" help:"Refuse requests older than this many seconds; 0 for no check."`

	Jobs
	KeepJobs time.Duration `opt:"keep_jobs_seconds" default:"86400" help:"How long jobs are kept; 0 for no limit by age. 'keep_jobs' gives it in hours."`
	MineGet  *value.Map    `opt:"mine_get" help:"Which minions may read which mine functions."`

	Files
	FileBufferSize int `opt:"file_buffer_size" default:"1048576" range:"1 67108864" help:"The bytes of a file that one reply carries."`
	Pillar
	Git
	States
	Display
	Automation
	// Reactions is the option reactor, read.
	Reactions []Reaction
	Access
	Plugins

	BrineAPIPort          int    `opt:"brine_api_port" default:"4510" range:"0 65535" help:"The HTTPS API."`
	BrineAPICert          string `opt:"brine_api_cert" help:"A PEM file with your own certificate for the API, and its chain. It is read again when it changes."`
	BrineAPICertKey       string `opt:"brine_api_cert_key" help:"The PEM file of that certificate's key."`
	BrineMeshPort         int    `opt:"brine_mesh_port" default:"4508" range:"0 65535" help:"Where other masters and relays connect."`
	BrineHTTP             string `opt:"brine_http" help:"An IP:PORT for metrics and health probes, in plain HTTP and without a token."`
	BrineSite             string `opt:"brine_site" default:"local" help:"The site of this master's own relay."`
	BrineJobBytes         int64  `opt:"brine_job_bytes" default:"2GiB" help:"The most that job history may take."`
	BrineSpoolBytes       int64  `opt:"brine_spool_bytes" default:"1GiB" help:"The most that the relay's spool may take."`
	BrineTemplateCommands bool   `opt:"brine_template_commands" default:"false" help:"Let templates run commands on the master."`

	BrinePillarTimeout time.Duration `opt:"brine_pillar_timeout" default:"50" help:"The seconds that one node's pillar may take to render. Minions give up after 60."`
}

// ReadMaster reads the file master in dir, and what it includes. An empty dir
// gives the defaults. The error lists every option that is wrong or blocking.
func ReadMaster(dir string, settings ...Setting) (*Master, error) {
	config, err := new(reader).read(dir, "master", settings)
	if err != nil {
		return nil, err
	}
	return masterFrom(config)
}

func masterFrom(config Config) (_ *Master, err error) {
	m := &Master{Config: config}
	m.Opts.Set("__role", "master")
	err = errors.Join(m.classify(masterCatalogue()), m.keepJobsInHours(), m.bind(m, "master"))
	if err = errors.Join(err, m.checkNetwork(), m.checkFiles(&m.Files, "roots", "gitfs", "git"), m.checkLog(&m.Paths), m.checkPlugins(), m.checkExtPillar(), m.checkGit(), m.checkMineGet(), m.checkAutomation(), m.checkAccess(), m.refuseSDB()); err != nil {
		return nil, err
	}
	if current := m.otherUser(); current != "" && current != "root" {
		m.warnf("user", "Brine stays %s, who started it; only root can become %s", current, m.Opts.Text("user"))
	}
	if m.ID == "" {
		m.ID = hostName() + "_master"
		m.Opts.Set("id", m.ID)
	}
	m.derive(&m.Paths, &m.Pillar, "master")
	return m, nil
}

// MasterOf makes a config again from the Opts of one that [ReadMaster] gave,
// perhaps on another host. It owns opts.
func MasterOf(opts *value.Map) (*Master, error) {
	m := &Master{Config: Config{Opts: opts}}
	return m, errors.Join(m.bind(m, "master"), m.readReactions())
}

// SetPillarRoots replaces pillar_roots, in Opts too.
func (m *Master) SetPillarRoots(roots Roots) {
	m.PillarRoots = roots
	m.Opts.Set("pillar_roots", roots.value())
}

// MinionOpts returns the options that a master hands to its minions, without
// file_roots, whose environments only the file server knows.
func (m *Master) MinionOpts() *value.Map {
	opts := &value.Map{}
	for o := range options(&States{}) {
		opts.Set(o.name(), m.Opts.Get(o.name()))
	}
	opts.Delete("allow_undefined")
	opts.Set("nodegroups", m.Nodegroups)
	if m.MasterTops.Len() > 0 {
		opts.Set(HasTops, true)
	}
	return opts
}

// keepJobsInHours lets the older option stand for keep_jobs_seconds.
func (m *Master) keepJobsInHours() error {
	hours := m.Opts.Get("keep_jobs")
	if hours == nil || m.IsSet("keep_jobs_seconds") {
		return nil
	}
	n, err := strconv.ParseFloat(value.Str(hours), 32)
	if err != nil || !(n >= 0 && n < 1e9) {
		return m.Errorf("keep_jobs", "%v", expected("a number of hours", hours))
	}
	m.Opts.Set("keep_jobs_seconds", int64(n*3600))
	return nil
}

func (m *Master) checkNetwork() error {
	var errs []error
	m.Interface = strings.Trim(m.Interface, "[]")
	if _, err := netip.ParseAddr(m.Interface); err != nil && strings.ContainsAny(m.Interface, ":/, ") {
		errs = append(errs, m.Errorf("interface", "%v", expected("one address, without a port", m.Interface)))
	}
	if m.IPv6 && m.Interface == "0.0.0.0" {
		m.Interface = "::"
	}
	users := map[int]string{}
	for _, key := range []string{"publish_port", "ret_port", "brine_api_port", "brine_mesh_port"} {
		port, _ := toInt(m.Opts.Get(key))
		if other := users[port]; other != "" && port != 0 {
			if !m.IsSet(key) {
				key, other = other, key
			}
			errs = append(errs, m.Errorf(key, "port %d is also %s; change one of them", port, other))
		}
		users[port] = key
	}
	return errors.Join(errs...)
}

// PillarSources lists the kinds of ext_pillar that need no plugin.
func PillarSources() []string {
	return []string{"cmd_json", "cmd_yaml", "extra_minion_data_in_pillar", "file_tree", "git", "gpg", "netbox", "nodegroups", "stack"}
}

func (m *Master) checkExtPillar() error {
	sources := PillarSources()
	var errs []error
	for _, item := range m.ExtPillar {
		entry, ok := item.(*value.Map)
		if !ok {
			return m.Errorf("ext_pillar", "%v", expected("items of the form '- source: settings'", item))
		}
		for key := range entry.All() {
			if name := value.Str(key); !slices.Contains(sources, name) && !slices.Contains(m.ExcludeExtPillar, name) && m.BrinePlugins == "" {
				errs = append(errs, m.Errorf("ext_pillar", "Brine lacks the source '%s'; it has %s; %s",
					name, strings.Join(sources, ", "), needsPlugins))
			}
		}
	}
	return errors.Join(errs...)
}

func (m *Master) checkMineGet() error {
	var errs []error
	for ids, functions := range m.MineGet.All() {
		if _, ok := value.Items(functions); !ok {
			errs = append(errs, m.Errorf("mine_get", "%v", expected("a list of functions for "+value.Repr(ids), functions)))
		}
		for _, pattern := range append(value.Strings(functions), value.Str(ids)) {
			if _, err := pyre.Compile(pattern, 0); err != nil {
				errs = append(errs, m.Errorf("mine_get", "it takes regular expressions, not globs: %v", err))
			}
		}
	}
	return errors.Join(errs...)
}

// derive works out the options whose defaults depend on others.
func (c *Config) derive(paths *Paths, pillar *Pillar, role string) {
	if isDir(paths.LogFile) {
		paths.LogFile = filepath.Join(paths.LogFile, role)
		c.Opts.Set("log_file", paths.LogFile)
	}
	if pillar.GPGKeydir == "" && c.Dir != "" {
		pillar.GPGKeydir = filepath.Join(c.Dir, "gpgkeys")
		c.Opts.Set("gpg_keydir", pillar.GPGKeydir)
	}
	if !c.IsSet("extension_modules") {
		c.Opts.Set("extension_modules", filepath.Join(paths.CacheDir, "extmods"))
	}
}
