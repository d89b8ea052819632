package saltcall

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/cmd/internal/saltlog"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
)

// flags are the options of the command line.
type flags struct {
	configDir, saltfile    string
	settings               []saltconf.Setting
	fileRoots, pillarRoots []string
	timeout                int

	grains, doc                  bool
	retcodePassthrough, metadata bool
	noReturnEvent                bool
	setMetadata, returners       string

	input  optparse.Input
	output output.Flags
}

func (f *flags) declare() *optparse.Parser {
	p := &optparse.Parser{
		Name: "salt-call", Usage: "[options] <function> [arguments]", About: "Runs a function on this host.",
		Example: "  salt-call --local grains.get os\n  salt-call --local --file-root salt --pillar-root pillar state.show_sls web",
	}
	p.Bool(&f.grains, "-g --grains", "Show the grains.")
	p.Bool(&f.doc, "-d --doc --documentation", "Describe the functions whose names start with the argument.")
	p.Bool(&f.retcodePassthrough, "--retcode-passthrough", "Exit with the function's own status, not just 0 or 1.")
	p.Bool(&f.metadata, "--metadata", "Show the job's id, arguments and status along with its result.")
	p.String(&f.setMetadata, "--set-metadata DATA", "Attach data to the job.")
	p.String(&f.returners, "--return RETURNERS", "Also give the result to these returners, with commas between.")
	f.input.Declare(p)

	p.Section("Configuration")
	p.String(&f.configDir, "-c --config-dir DIR", "Salt's config folder (default: $SALT_CONFIG_DIR, or /etc/salt).")
	p.String(&f.saltfile, "--saltfile FILE", "Take more options from FILE (default: ./Saltfile or ~/.salt/Saltfile).")
	p.Func("--local", "Use no master: take states and pillar from this host's folders.", func(string) error {
		f.settings = append(f.settings, saltconf.Setting{Key: "file_client", Value: "local"}, saltconf.Setting{Key: "local", Value: true})
		return nil
	})
	p.Func("--file-root DIR", "Take the base environment's states from DIR. May be repeated.", addFolder(&f.fileRoots))
	p.Func("--pillar-root DIR", "Take the base environment's pillar from DIR. May be repeated.", addFolder(&f.pillarRoots))
	p.Func("--id ID", "Act under this id.", f.set("id"))
	p.Func("--cachedir DIR", "Keep cached files in DIR.", f.set("cachedir"))
	p.Func("--skip-grains", "Gather no grains.", func(string) error {
		f.settings = append(f.settings, saltconf.Setting{Key: "skip_grains", Value: true})
		return nil
	})
	p.Bool(new(bool), "--refresh-grains-cache", "Gather the grains anew, as every call does.")
	p.Func("--master HOST", "Use this master.", f.set("master"))
	f.timeout = 60
	p.Int(&f.timeout, "-t --timeout SECONDS", "How long to wait for the master (default: 60).")
	p.Bool(&f.noReturnEvent, "--no-return-event", "Do not tell the master about the call.")

	p.Section("Logging")
	p.Func("-l --log-level LEVEL", "What to log on standard error: quiet, critical, error, warning, info or debug.", f.setLevel("log_level"))
	p.Func("--log-file FILE", "Also log to FILE.", f.set("log_file"))
	p.Func("--log-file-level LEVEL", "What to log there.", f.setLevel("log_level_logfile"))

	f.output.Declare(p)
	p.Bool(&f.output.OnlyChanges, "--output-diff", "Show only states that changed or failed.")
	refuse(p)
	return p
}

func refuse(p *optparse.Parser) {
	p.Refuse("--proxyid ID", "relays reach devices; aim salt at the device")
	p.Refuse("--module-executors --executor-opts VALUE", "functions are always called directly; run salt-call through sudo instead")
	p.Refuse("--priv USER", "run salt-call through sudo -u instead")
	p.Refuse("-m --module-dirs --states-dir DIR", "keep extensions in the state tree")
	p.Refuse("--hard-crash", "errors are always reported in full")
	p.Refuse("--enable-profiling", "there is no Python to profile")
	p.Refuse("--profiling-path DIR", "there is no Python to profile")
	p.Refuse("-r --resources", "there are no resources; aim salt at the nodes")
	p.Refuse("--tgt --tgt-type VALUE", "there are no resources; aim salt at the nodes")
}

func (f *flags) set(key string) func(string) error {
	return func(text string) error {
		f.settings = append(f.settings, saltconf.Setting{Key: key, Value: text})
		return nil
	}
}

func (f *flags) setLevel(key string) func(string) error {
	return func(name string) error {
		if _, ok := saltlog.ParseLevel(name); !ok {
			return fmt.Errorf("invalid choice: '%s'", name)
		}
		return f.set(key)(name)
	}
}

func addFolder(to *[]string) func(string) error {
	return func(dir string) (err error) {
		dir, err = filepath.Abs(dir)
		*to = append(*to, dir)
		return err
	}
}

// applySaltfile sets the options of a Saltfile that the command line has not.
func (f *flags) applySaltfile(p *optparse.Parser) error {
	options, name, err := optparse.Saltfile(f.saltfile, p.Name)
	var args []string
	for key, setting := range options.All() {
		flag := "--" + strings.ReplaceAll(value.Str(key), "_", "-")
		texts := value.Strings(setting)
		if texts == nil {
			texts = []string{value.Str(setting)}
		}
		switch _, isSwitch := setting.(bool); {
		case p.Given(flag) || setting == nil:
		case !isSwitch || flag == "--state-verbose":
			for _, text := range texts {
				args = append(args, flag+"="+text)
			}
		case setting == true:
			args = append(args, flag)
		}
	}
	if _, err := p.Parse(args); err != nil {
		return fmt.Errorf("%s: %s", name, err.Error())
	}
	return err
}

func (f *flags) check(words []string) error {
	switch {
	case len(words) == 0 && !f.grains && !f.doc:
		return optparse.Usagef("Requires function, --grains or --doc")
	case len(words) > 0 && f.grains:
		return optparse.Usagef("-g/--grains does not accept any arguments")
	case len(words) > 1 && f.doc:
		return optparse.Usagef("You can only get documentation for one method at one time")
	}
	return nil
}

func (c *call) readConfig() (*saltconf.Minion, error) {
	if _, err := os.Stat(c.configDir); c.configDir != "" && err != nil {
		return nil, fmt.Errorf("read the config folder: %w", err)
	}
	settings := append(c.settings, saltconf.Setting{Key: "__cli", Value: "salt-call"})
	for key, dirs := range map[string][]string{"file_roots": c.fileRoots, "pillar_roots": c.pillarRoots} {
		if dirs != nil {
			settings = append(settings, saltconf.Setting{Key: key, Value: value.MapOf("base", dirs)})
		}
	}
	conf, err := saltconf.ReadMinion(cmp.Or(c.configDir, os.Getenv("SALT_CONFIG_DIR"), saltconf.DefaultDir), settings...)
	if err == nil && !isMasterless(conf) && len(c.fileRoots)+len(c.pillarRoots) > 0 {
		conf.Warnings = append(conf.Warnings, errors.New("--file-root and --pillar-root count only with --local; the files come from the master"))
	}
	return conf, err
}

func isMasterless(conf *saltconf.Minion) bool {
	return conf.FileClient == "local" || conf.Opts.Text("master_type") == "disable"
}
