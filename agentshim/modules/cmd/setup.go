package cmd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// command turns the arguments of a cmd function into what is to be run.
func (a runArgs) command(c *funcs.Call) (command proc.Command, err error) {
	if err := a.render(c); err != nil {
		return command, err
	}
	command = proc.Command{Stdin: a.Stdin, Umask: a.Umask, Timeout: duration.Seconds(a.Timeout), Background: a.Background}
	if !a.RawNewlines {
		command.Stdin = strings.ReplaceAll(a.Stdin, `\n`, "\n")
	}
	if _, err := strconv.ParseUint(cmp.Or(a.Umask, "0"), 8, 9); err != nil {
		return command, fmt.Errorf("invalid umask '%s': give octal digits, such as '022'", a.Umask)
	}
	a.Shell = cmp.Or(a.Shell, proc.DefaultShell())
	if command.Argv, err = a.argv(c); err != nil {
		return command, err
	}
	user, as, err := a.identity(c)
	if err != nil {
		return command, err
	}
	command.As = as
	if command.Dir, err = a.folder(user); err != nil {
		return command, err
	}
	command.Env, err = a.environment(c, user, as)
	return command, err
}

func (a *runArgs) render(c *funcs.Call) error {
	if a.Template == "" {
		return nil
	}
	if a.Template != "jinja" {
		return fmt.Errorf("template '%s' is not supported; use jinja", a.Template)
	}
	cmd := value.Str(a.Cmd)
	for _, text := range []*string{&cmd, &a.Cwd} {
		if *text == "" {
			continue
		}
		out, err := c.Invoke("slsutil.renderer", nil, value.MapOf("string", *text, "default_renderer", "jinja", "saltenv", a.Saltenv))
		if err != nil {
			return err
		}
		*text = value.Str(out)
	}
	a.Cmd = cmd
	return nil
}

func (a runArgs) argv(c *funcs.Call) ([]string, error) {
	words := value.Strings(a.Cmd)
	line := strings.Join(words, " ")
	if words == nil {
		line = value.Str(a.Cmd)
	}
	if c.Published != nil && !permitted(c.Opts, line) {
		return nil, fmt.Errorf("the shell command %q is not permitted by cmd_blacklist_glob or cmd_whitelist_glob", line)
	}
	useShell := value.Truthy(a.PythonShell) || a.PythonShell == nil && (c.Published != nil || c.Opts.Get("cmd_safe") == false)
	switch {
	case words != nil:
		return words, nil
	case !useShell:
		return proc.SplitArgs(line)
	case proc.Which(a.Shell) == "":
		return nil, fmt.Errorf("the shell %s is not available", a.Shell)
	}
	return proc.ShellArgv(a.Shell, line), nil
}

func permitted(opts *value.Map, line string) bool {
	matches := func(pattern string) bool { return glob.Match(pattern, line) }
	allowed := value.Strings(opts.Get("cmd_whitelist_glob"))
	return !slices.ContainsFunc(value.Strings(opts.Get("cmd_blacklist_glob")), matches) &&
		(allowed == nil || slices.ContainsFunc(allowed, matches))
}

// identity resolves runas and group. With neither, it gives only the home folder.
func (a runOptions) identity(c *funcs.Call) (accounts.User, *proc.Identity, error) {
	if a.RunAs == "" && a.Group == "" {
		home, _ := os.UserHomeDir()
		return accounts.User{Home: home}, nil, nil
	}
	var db accounts.DB
	user, ok := db.User(c.Ctx, cmp.Or(a.RunAs, strconv.Itoa(os.Geteuid())))
	if !ok {
		return user, nil, fmt.Errorf("user '%s' is not available", a.RunAs)
	}
	as := &proc.Identity{UID: user.UID, GID: user.GID}
	for _, group := range db.GroupsOf(c.Ctx, user) {
		as.Groups = append(as.Groups, group.GID)
	}
	if a.Group != "" {
		group, ok := db.Group(c.Ctx, a.Group)
		if !ok {
			return user, nil, fmt.Errorf("group '%s' is not available", a.Group)
		}
		as.GID = group.GID
	}
	return user, as, nil
}

func (a runArgs) folder(user accounts.User) (string, error) {
	switch {
	case a.Cwd == "" && hostfs.IsDir(user.Home):
		return user.Home, nil
	case a.Cwd == "":
		return string(filepath.Separator), nil
	case !filepath.IsAbs(a.Cwd) || !hostfs.IsDir(a.Cwd):
		return "", fmt.Errorf("cwd '%s' is either not absolute or does not exist", a.Cwd)
	}
	return a.Cwd, nil
}

func (a runArgs) environment(c *funcs.Call, user accounts.User, as *proc.Identity) ([]string, error) {
	env := []string{}
	if !a.CleanEnv {
		env = slices.DeleteFunc(hostcmd.Environ(c), func(setting string) bool { return strings.HasPrefix(setting, "NOTIFY_SOCKET=") })
	}
	if as != nil {
		env = append(env, loginEnvironment(c, a.Shell, user, as)...)
	}
	if a.ResetLocale && runtime.GOOS != "windows" {
		for part := range strings.FieldsSeq("CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION") {
			env = append(env, "LC_"+part+"=C")
		}
		env = append(env, "LANGUAGE=C")
	}
	dicts, isList := value.Items(a.Env)
	if !isList && value.Truthy(a.Env) {
		dicts = []any{a.Env}
	}
	for _, dict := range dicts {
		settings, ok := dict.(*value.Map)
		if !ok {
			return nil, fmt.Errorf("env must be a dict or a list of dicts, not a %s", value.TypeName(dict))
		}
		for name, setting := range settings.All() {
			if setting == nil {
				setting = ""
			}
			env = append(env, value.Str(name)+"="+value.Str(setting))
		}
	}
	if a.PrependPath != "" {
		env = append(env, "PATH="+a.PrependPath+string(filepath.ListSeparator)+lastSetting(env, "PATH"))
	}
	return env, nil
}

func lastSetting(env []string, name string) string {
	for _, setting := range slices.Backward(env) {
		if text, ok := strings.CutPrefix(setting, name+"="); ok {
			return text
		}
	}
	return ""
}

// loginEnvironment asks a login shell what the user's profile sets. If that
// fails, the user's name and home are all there is.
func loginEnvironment(c *funcs.Call, shell string, user accounts.User, as *proc.Identity) []string {
	own := []string{"HOME=" + user.Home, "USER=" + user.Name, "LOGNAME=" + user.Name, "SHELL=" + shell}
	r, _ := proc.Run(c.Ctx, proc.Command{
		Argv: []string{shell, "-l", "-c", `printf '\0'; env -0`},
		Env:  append([]string{"PATH=" + os.Getenv("PATH")}, own...),
		Dir:  "/", As: as, Timeout: 10 * time.Second,
	})
	settings := strings.Split(r.Stdout, "\x00")[1:] // what comes first is the profile's chatter
	settings = slices.DeleteFunc(settings, func(s string) bool { return !strings.Contains(s, "=") || strings.HasPrefix(s, "PWD=") })
	return append(settings, own...)
}
