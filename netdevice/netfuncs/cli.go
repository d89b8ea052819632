package netfuncs

import (
	"errors"
	"fmt"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/line"
	"github.com/brinemesh/brine/policy/funcs"
)

const maxCommands = 100

type cliArgs struct {
	Commands []any `arg:"commands,rest" help:"Commands to run, in order."`
}

func cliFuncs() []*funcs.Func {
	return []*funcs.Func{funcs.Define("net.cli", "Run commands, and return the output of each with secrets hidden.", func(c *funcs.Call, a cliArgs) (any, error) {
		outputs, err := use(c, a.run)
		return reply(outputs, "", err), nil
	})}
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
		outputs.Set(command, driver.MaskSecrets(output))
	}
	return outputs, nil
}
