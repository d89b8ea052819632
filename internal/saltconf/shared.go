package saltconf

import (
	"errors"
	"os/user"
	"slices"

	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
)

// The groups of options that masters, minions and clients share.

// Paths are a daemon's own files.
type Paths struct {
	RootDir  string `opt:"root_dir" default:"/" help:"Put in front of the five paths below."`
	PKIDir   string `opt:"pki_dir" default:"/etc/salt/pki/ROLE" rooted:"true" help:"Salt's key pair and minion keys."`
	CacheDir string `opt:"cachedir" default:"/var/cache/salt/ROLE" rooted:"true" help:"Salt's cache folder."`
	SockDir  string `opt:"sock_dir" default:"/var/run/salt/ROLE" rooted:"true" help:"Holds the socket that local commands use."`
	PIDFile  string `opt:"pidfile" default:"/var/run/salt-ROLE.pid" rooted:"true" help:"Holds the process id."`
	LogFile  string `opt:"log_file" default:"/var/log/salt/ROLE" rooted:"true" help:"The log. Syslog URLs are refused."`
	LogLevel string `opt:"log_level" default:"warning" oneof:"all garbage trace debug profile info warn warning error critical quiet" help:"How much is logged."`
}

// Files are the options of the file server.
type Files struct {
	FileRoots                Roots    `opt:"file_roots" default:"{\"base\": [\"/srv/salt\", \"/srv/spm/salt\"]}" help:"State trees, by environment. Takes globs and the environment '__env__'."`
	FileIgnoreRegex          []string `opt:"file_ignore_regex" default:"[]" help:"Paths that are not served."`
	FileIgnoreGlob           []string `opt:"file_ignore_glob" default:"[]" help:"Paths that are not served."`
	FileserverFollowSymlinks bool     `opt:"fileserver_followsymlinks" default:"true" help:"Serve what a link points to."`
	FileserverIgnoreSymlinks bool     `opt:"fileserver_ignoresymlinks" default:"false" help:"Leave links out of file lists."`
	FileserverBackend        []string `opt:"fileserver_backend" default:"[\"roots\"]" help:"'roots' and, on a master, 'gitfs'. The first that has a file serves it."`
	HashType                 string   `opt:"hash_type" default:"sha256" oneof:"md5 sha1 sha224 sha256 sha384 sha512" help:"The hash of key fingerprints. Files are always compared by SHA-256."`
}

// Pillar are the options of pillar rendering.
type Pillar struct {
	PillarRoots                 Roots    `opt:"pillar_roots" default:"{\"base\": [\"/srv/pillar\", \"/srv/spm/pillar\"]}" help:"Pillar trees, by environment."`
	ExtPillar                   []any    `opt:"ext_pillar" default:"[]" help:"External sources: 'cmd_json', 'cmd_yaml', 'extra_minion_data_in_pillar', 'file_tree', 'git', 'gpg', 'netbox', 'nodegroups' and 'stack'."`
	ExtPillarFirst              bool     `opt:"ext_pillar_first" default:"false" help:"Read external sources before the trees."`
	ExcludeExtPillar            []string `opt:"exclude_ext_pillar" default:"[]" help:"External sources to pass over."`
	PillarSourceMergingStrategy string   `opt:"pillar_source_merging_strategy" default:"smart" oneof:"smart recurse aggregate overwrite none list" help:"How sources merge."`
	PillarMergeLists            bool     `opt:"pillar_merge_lists" default:"false" help:"Join lists instead of replacing them."`
	PillarIncludesOverrideSLS   bool     `opt:"pillar_includes_override_sls" default:"false" help:"An included file wins over the one that includes it."`
	Pillarenv                   string   `opt:"pillarenv" default:"null" help:"Read only this pillar environment."`
	PillarenvFromSaltenv        bool     `opt:"pillarenv_from_saltenv" default:"false" help:"Take a job's 'saltenv' as its 'pillarenv'."`
	PillarOpts                  bool     `opt:"pillar_opts" default:"false" help:"Put the master's options in pillar, under 'master'."`
	PillarSafeRenderError       bool     `opt:"pillar_safe_render_error" default:"true" help:"Keep the text of a render error from the minion."`
	DecryptPillar               []any    `opt:"decrypt_pillar" default:"[]" help:"Pillar keys whose values are decrypted."`
	DecryptPillarDelimiter      string   `opt:"decrypt_pillar_delimiter" default:":" help:"Separates the steps of those keys."`
	DecryptPillarDefault        string   `opt:"decrypt_pillar_default" default:"gpg" help:"The renderer that decrypts them."`
	DecryptPillarRenderers      []string `opt:"decrypt_pillar_renderers" default:"[\"gpg\"]" help:"The renderers that may."`
	GPGKeydir                   string   `opt:"gpg_keydir" help:"The GPG keyring; 'gpgkeys' in the config folder unless set."`
}

// States are the options of rendering and compiling. A master hands most of
// them to its minions.
type States struct {
	Renderer               string     `opt:"renderer" default:"jinja|yaml" help:"The pipeline for files that name none."`
	AllowUndefined         bool       `opt:"allow_undefined" default:"false" help:"Render undefined Jinja variables as nothing."`
	JinjaEnv               *value.Map `opt:"jinja_env" default:"{}" help:"Jinja settings for templates."`
	JinjaSLSEnv            *value.Map `opt:"jinja_sls_env" default:"{}" help:"Jinja settings for SLS files."`
	JinjaLstripBlocks      bool       `opt:"jinja_lstrip_blocks" default:"false" help:"Strip the space before a tag."`
	JinjaTrimBlocks        bool       `opt:"jinja_trim_blocks" default:"false" help:"Strip the newline after a tag."`
	StateTop               string     `opt:"state_top" default:"top.sls" help:"The name of top files."`
	StateTopSaltenv        string     `opt:"state_top_saltenv" default:"null" help:"Read only this environment's top file."`
	TopFileMergingStrategy string     `opt:"top_file_merging_strategy" default:"merge" oneof:"merge same merge_all" help:"How the environments' top files combine."`
	EnvOrder               []string   `opt:"env_order" default:"[]" help:"The order in which they do."`
	DefaultTop             string     `opt:"default_top" default:"base" help:"The environment whose top file stands in for a missing one."`
	Failhard               bool       `opt:"failhard" default:"false" help:"Stop a run at the first failed state."`
	StateAutoOrder         bool       `opt:"state_auto_order" default:"true" help:"Run states in the order written."`
	StateEvents            bool       `opt:"state_events" default:"false" help:"Minions send an event for each state."`
	StateAggregate         any        `opt:"state_aggregate" default:"false" help:"Minions combine states of one module."`
}

// Display are the options of what commands print.
type Display struct {
	Output             string `opt:"output" help:"The outputter, where '--out' names none."`
	OutputIndent       any    `opt:"output_indent" help:"As '--out-indent'."`
	Color              bool   `opt:"color" default:"true" help:"Use colour on a terminal."`
	StateOutput        string `opt:"state_output" default:"full" oneof:"full terse mixed changes filter full_id terse_id mixed_id changes_id filter_id" help:"As '--state-output'."`
	StateVerbose       bool   `opt:"state_verbose" default:"true" help:"Show states that changed nothing."`
	StateTabular       any    `opt:"state_tabular" default:"false" help:"Line terse output up in columns."`
	StateOutputDiff    bool   `opt:"state_output_diff" default:"false" help:"Show only states that changed or failed."`
	StateOutputProfile bool   `opt:"state_output_profile" default:"true" help:"Show each state's start and duration."`
	StateOutputPct     bool   `opt:"state_output_pct" default:"false" help:"Show percentages in the summary."`
	StateCompressIDs   bool   `opt:"state_compress_ids" default:"false" help:"Fold the states of one 'names' list into a line."`
	CLISummary         bool   `opt:"cli_summary" default:"false" help:"As '--summary'."`
	ShowJID            bool   `opt:"show_jid" default:"false" help:"As '--show-jid'."`
	ShowTimeout        bool   `opt:"show_timeout" default:"true" help:"Name the minions that did not return."`
}

func (c *Config) checkFiles(files *Files, backends ...string) error {
	var errs []error
	for _, backend := range files.FileserverBackend {
		if !slices.Contains(backends, backend) {
			errs = append(errs, c.Errorf("fileserver_backend", "Brine lacks the backend '%s'; %s", backend, useFolders))
		}
	}
	for _, pattern := range files.FileIgnoreRegex {
		if _, err := pyre.Compile(pattern, 0); err != nil {
			errs = append(errs, c.Errorf("file_ignore_regex", "%v", err))
		}
	}
	return errors.Join(errs...)
}

func (c *Config) checkLog(paths *Paths) error {
	if isURL(paths.LogFile) {
		return c.Errorf("log_file", "Brine does not write to syslog; give the path of a file")
	}
	return nil
}

// otherUser returns the name of the user who started this process, if the
// config names another.
func (c *Config) otherUser() string {
	if name := c.Opts.Text("user"); name != "" && name != "root" {
		if current, err := user.Current(); err == nil && current.Username != name {
			return current.Username
		}
	}
	return ""
}
