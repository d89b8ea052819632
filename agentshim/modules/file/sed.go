package file

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type sedArgs struct {
	pathArgs
	Before    string `arg:"before,required" help:"A regular expression, as sed has them."`
	After     string `arg:"after,required" help:"What replaces it."`
	Limit     string `arg:"limit" help:"Only in lines that match this."`
	Backup    any    `arg:"backup" default:".bak" help:"Keep the old file under its name and this suffix; False keeps none."`
	Options   string `arg:"options" default:"-r -e" help:"Options of sed."`
	Flags     string `arg:"flags" default:"g" help:"Flags of its command s."`
	EscapeAll bool   `arg:"escape_all" help:"Take the three texts literally."`
	Negate    bool   `arg:"negate_match" help:"Only in lines that do not match limit."`
}

func sedFuncs() []*funcs.Func {
	return []*funcs.Func{funcs.Define("file.sed", "Edit a file with sed; return its pid, retcode, stdout and stderr.", sed)}
}

func sed(c *funcs.Call, a sedArgs) (any, error) {
	path := a.expanded(c.Ctx)
	if err := hostfs.Vet(path); err != nil || !hostfs.Exists(path) {
		return false, err
	}
	script := "s/" + a.escape(a.Before) + "/" + a.escape(a.After) + "/" + a.Flags
	if a.Negate {
		script = "!" + script
	}
	if a.Limit != "" {
		script = "/" + a.escape(a.Limit) + "/ " + script
	}
	inPlace := "-i" + strings.Join(hostcmd.Flag(value.Truthy(a.Backup), value.Str(a.Backup)), "")
	argv := slices.Concat([]string{"sed", inPlace}, strings.Fields(a.Options), []string{script, "--", path})
	return c.Invoke("cmd.run_all", []any{value.From(argv)}, value.MapOf("python_shell", false))
}

func (a sedArgs) escape(text string) string {
	special := "/"
	if a.EscapeAll {
		special += `^.[$()|*+?{`
	}
	for _, mark := range strings.Split(special, "") {
		text = strings.ReplaceAll(text, mark, `\`+mark)
	}
	return text
}
