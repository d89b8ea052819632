package netfuncs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/line"
	"github.com/brinemesh/brine/policy/funcs"
)

const maxCommands = 100

type cliArgs struct {
	Commands      []any      `arg:"commands,rest" help:"Commands to run, in order."`
	Parse         bool       `arg:"textfsm_parse" help:"Parse each output into rows. The pillar napalm_cli_textfsm_parse unless given."`
	Template      string     `arg:"textfsm_template" help:"A salt:// address of the TextFSM template."`
	Templates     *value.Map `arg:"textfsm_template_dict" help:"A template for each command. The pillar napalm_cli_textfsm_template_dict unless given."`
	PlatformGrain string     `arg:"platform_grain_name" default:"os" help:"Grain that names the platform in the index."`
	indexPlace
}

func cliFuncs() []*funcs.Func {
	return []*funcs.Func{funcs.Define("net.cli", "Run commands, and return the output of each with secrets hidden.", func(c *funcs.Call, a cliArgs) (any, error) {
		outputs, err := use(c, a.run)
		if err != nil || !a.Parse && !value.Truthy(c.Pillar.Get("napalm_cli_textfsm_parse")) {
			return reply(outputs, "", err), nil
		}
		return reply(outputs, a.parse(c, outputs), nil), nil
	})}
}

// parse turns outputs into rows. As in Salt, one that gives none stays text, and the comment says why.
func (a cliArgs) parse(c *funcs.Call, outputs *value.Map) (comment string) {
	if a.Templates.Len() == 0 {
		a.Templates = c.Pillar.Map("napalm_cli_textfsm_template_dict")
	}
	var remarks []string
	for _, key := range outputs.Keys() {
		command := value.Str(key)
		var rows *value.List
		var err error
		if template := cmp.Or(a.Templates.Text(command), a.Template); template != "" {
			rows, err = extract(c, template, a.Saltenv, outputs.Text(command))
		} else {
			rows, err = a.extract(c, platformOf(c, a.PlatformGrain), command, outputs.Text(command))
		}
		if err == nil && len(rows.Items) == 0 {
			err = errors.New("the template found no rows in it")
		}
		if err != nil {
			remarks = append(remarks, fmt.Sprintf("Unable to process the output from %s: %v.", command, err))
		} else {
			outputs.Set(key, rows)
		}
	}
	return strings.Join(remarks, "\n")
}

// run never repeats a command through a new session, since it may change something.
func (a cliArgs) run(v visit) (*value.Map, error) {
	if len(a.Commands) == 0 || len(a.Commands) > maxCommands {
		return nil, fmt.Errorf("give from 1 to %d commands, such as 'show version'", maxCommands)
	}
	for _, command := range a.Commands {
		if _, ok := command.(string); !ok {
			return nil, errors.New("a command must be text, and one was read as " + value.TypeName(command) + "; put it in quotes")
		}
	}
	commander, err := line.As[driver.Commander](v.ctx, v.Line)
	if err != nil {
		return nil, err
	}
	outputs := &value.Map{}
	for _, command := range a.Commands {
		output, err := commander.CLI(v.ctx, value.Str(command))
		if err != nil {
			return nil, err
		}
		outputs.Set(command, confmask.Mask(output))
	}
	return outputs, nil
}
