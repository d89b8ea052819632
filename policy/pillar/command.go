package pillar

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// command holds what cmd_json and cmd_yaml share.
type command struct {
	Line string `arg:"command,required" help:"The command, in which %s stands for the node's id."`
}

// jsonCommand is the source cmd_json. As in Salt, no shell reads its command.
type jsonCommand struct{ command }

// yamlCommand is the source cmd_yaml, whose command a shell reads.
type yamlCommand struct{ command }

func (c *command) check() ([]string, error) {
	if strings.TrimSpace(c.Line) == "" {
		return nil, errors.New("the command is empty")
	}
	return nil, nil
}

func (c *jsonCommand) read(r *run, _ *value.Map) (merged, error) {
	return c.run(r, "cmd_json", proc.Split, pyjson.Load)
}

func (c *yamlCommand) read(r *run, _ *value.Map) (merged, error) {
	shell := func(line string) ([]string, error) { return []string{"/bin/sh", "-c", line}, nil }
	return c.run(r, "cmd_yaml", shell, yaml.Load)
}

// run differs from Salt in that a command that fails, or prints something else
// than it should, is an error: states must not run on half a pillar.
func (c *command) run(r *run, name string, split func(string) ([]string, error), parse func(string) (any, error)) (merged, error) {
	if r.Run == nil {
		return merged{}, errors.New("commands cannot run here")
	}
	if strings.Contains(c.Line, "%s") && !isInert(r.ID) {
		return merged{}, fmt.Errorf("the id %q cannot be put in a command: it may hold only letters, digits and "+
			"any of %s, and must not begin with '-'", r.ID, inertMarks)
	}
	line := strings.ReplaceAll(c.Line, "%s", r.ID)
	argv, err := split(line)
	if err != nil {
		return merged{}, err
	}
	result, err := r.Run(r.ctx, proc.Command{Argv: argv})
	switch {
	case err != nil:
		return merged{}, err
	case result.Status != 0:
		return merged{}, fmt.Errorf("'%s' exited with status %d: %.500s", line, result.Status, strings.TrimSpace(result.Stderr))
	case len(result.Stdout) > proc.MaxOutput:
		return merged{}, fmt.Errorf("'%s' printed more than %d MiB", line, proc.MaxOutput>>20)
	case strings.TrimSpace(result.Stdout) == "":
		return merged{}, nil
	}
	v, err := parse(strings.TrimRightFunc(textfile.Clean([]byte(result.Stdout)), unicode.IsSpace))
	if err != nil {
		return merged{}, fmt.Errorf("the output of '%s': %w", line, err)
	}
	data, ok := v.(*value.Map)
	if !ok && value.Truthy(v) {
		return merged{}, fmt.Errorf("'%s' printed a %s, not a dict", line, value.TypeName(v))
	}
	return r.single(fmt.Sprintf("ext_pillar %s (%s)", name, line), data), nil
}

const inertMarks = "._-@:+,"

// isInert reports whether an id means nothing to any shell. Quoting would not
// do: the command may hand the id on to another one, as ssh does.
func isInert(id string) bool {
	return isPlainName(id) && id[0] != '-' && !strings.ContainsFunc(id, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(inertMarks, c)
	})
}
