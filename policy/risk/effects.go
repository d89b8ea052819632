package risk

import (
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs/builtin"
	"github.com/brinemesh/brine/policy/risk/internal/command"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// always gives a reason that ends with the call's subject, if it has one.
func always(level Level, reason string) rule {
	return func(a *analysis, c call) {
		h := harm.Of(level, reason, c.text("0 device devices name path"))
		h.Reason = strings.TrimSpace(h.Reason) + " (" + c.function + ")"
		a.add(h, c.here())
	}
}

func red(reason string) rule    { return always(Red, reason) }
func yellow(reason string) rule { return always(Yellow, reason) }

func unreadable(what string) rule {
	return func(a *analysis, c call) { a.add(harm.Unreadable(what), c.here()) }
}

// each rates every name in an argument.
func each(keys string, rate func(string) harm.Harm) rule {
	return func(a *analysis, c call) {
		for _, name := range texts(c.arg(keys)) {
			if h := rate(name); h.Level > None {
				a.add(h, c.at(keys, name))
			}
		}
	}
}

// given applies a rule if an argument is true, or may be.
func given(keys string, then rule) rule {
	return func(a *analysis, c call) {
		if value.Truthy(c.arg(keys)) {
			then(a, c)
		}
	}
}

// unless applies a rule if an argument is not plainly true.
func unless(keys string, then rule) rule {
	return func(a *analysis, c call) {
		if c.arg(keys) != true {
			then(a, c)
		}
	}
}

// sweeps is for what deletes all the files in a folder, unless one of some arguments narrows it.
func sweeps(filters string) rule {
	return func(a *analysis, c call) {
		narrows := func(v any) bool {
			return value.Truthy(v) && !slices.ContainsFunc(texts(v), func(text string) bool { return text == "*" || text == ".*" })
		}
		if slices.ContainsFunc(c.all(filters), narrows) {
			yellow("deletes files in")(a, c)
		} else {
			each("0 path name", harm.Deleting)(a, c)
		}
	}
}

func destroysDataset(name string) harm.Harm {
	if strings.Contains(name, "@") {
		return harm.Of(Yellow, "drops the snapshot", name)
	}
	return harm.Of(Red, "destroys the dataset", name)
}

func relaxesSELinux(mode string) harm.Harm {
	if harm.Among("permissive disabled 0", strings.ToLower(mode)) {
		return harm.Of(Yellow, "sets SELinux to", mode)
	}
	return harm.Harm{}
}

func masksService(a *analysis, c call) {
	if c.text("0 target src") == "/dev/null" && strings.HasSuffix(c.text("1 name path"), ".service") {
		each("1 name path", harm.Stopping)(a, c)
	}
}

func leftDisabled(a *analysis, c call) {
	if name := c.text("name"); c.arg("enable") == false && !harm.IsVague(name) && harm.Stopping(name).Level > None {
		a.add(harm.Of(Yellow, "keeps from starting at boot:", name), c.at("enable", ""))
	}
}

func leftDown(a *analysis, c call) {
	if c.arg("enabled") == false {
		yellow("takes down the interface")(a, c)
	}
}

func removesPackages(a *analysis, c call) {
	const keys = "pkgs 0 name"
	for _, list := range texts(c.arg(keys)) {
		for name := range strings.SplitSeq(list, ",") {
			if h := harm.Removing(name); h.Level > None {
				a.add(h, c.at(keys, name))
			}
		}
	}
}

func writes(a *analysis, c call) {
	each("0 name path", harm.Writing)(a, c)
	if c.isState {
		a.lay(c.text("name"), c)
	}
}

func fetches(a *analysis, c call) {
	a.lay(c.text("1 dest"), pinned(value.MapOf("source", c.text("0 path"), "template", c.function == "cp.get_template"), c.here()))
}

// writesFolder lays each file of a served folder.
func writesFolder(a *analysis, c call) {
	for _, source := range texts(c.arg("source")) {
		folder, env, _ := builtin.ParseSource(source, a.env)
		for _, served := range a.list(env).under(folder + "/") {
			one := c
			one.kwargs = c.kwargs.Clone()
			one.kwargs.Set("source", "salt://"+served+"?saltenv="+env)
			a.lay(path.Join(c.text("name"), served[len(folder):]), one)
		}
	}
}

// runs rates a command line, which may also be a list of words.
func runs(keys, interpreter string) rule {
	return func(a *analysis, c call) {
		text, shell := c.text(keys), interpreter
		if words, ok := value.Items(c.arg(keys)); ok {
			text = "'" + strings.Join(value.StrEach(words), "' '") + "'"
		}
		if shell == "" {
			shell = c.text("shell")
		}
		a.command(c, keys, text, shell)
	}
}

func runsCode(a *analysis, c call) { a.command(c, "1 code", c.text("1 code"), c.text("0 lang")) }

func runsTask(a *analysis, c call) {
	a.command(c, "cmd", `call "`+c.text("cmd")+`" `+c.text("arguments"), "cmd")
}

func installsCrontab(a *analysis, c call) {
	found := a.content(c, "name", value.Truthy(c.arg("template")), func(_, text string, at lines) {
		if !harm.IsVague(text) || strings.Contains(text, " ") {
			text = command.Crontab(text, false)
		}
		a.script(command.Script{Text: text}, at)
	})
	if !found {
		unreadable("a crontab that is not in the tree")(a, c)
	}
}

func commandsDevice(a *analysis, c call) {
	for _, text := range texts(value.Tuple(c.all("* command"))) {
		a.deviceText(text, c.linesIn("", text))
	}
}

func (a *analysis) deviceText(text string, at lines) {
	for i, line := range strings.Split(strings.ReplaceAll(text, command.Fetched, harm.Unknown), "\n") {
		if h := harm.OnDevice(line); h.Level > None {
			a.add(h, at(i+1))
		}
	}
	a.work += len(text)
}

func configuresDevice(a *analysis, c call) {
	if c.arg("test") == true {
		return
	}
	given("replace overwrite", yellow("replaces the whole configuration of the device"))(a, c)
	const inline, served = "1 text template_source config_commands", "0 filename template_name path config_file"
	isTemplate := harm.Among("net.load_template netconfig.managed", c.function)
	if isTemplate { // all its keywords are variables
		context := c.kwargs.Clone()
		context.Update(c.context())
		c.kwargs = c.kwargs.Clone()
		c.kwargs.Set("context", context)
	}
	if c.arg(inline) != nil {
		a.inline(c, inline, strings.Join(texts(c.arg(inline)), "\n"), isTemplate, a.deviceText)
	} else if !a.content(c, served, isTemplate, func(_, text string, at lines) { a.deviceText(text, at) }) {
		unreadable("configuration that is not in the tree")(a, c)
	}
}
