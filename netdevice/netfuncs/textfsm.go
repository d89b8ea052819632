package netfuncs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/netdevice/textfsm"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
)

type extractArgs struct {
	Template string `arg:"template_path,required" help:"A salt:// address of the TextFSM template."`
	Text     string `arg:"raw_text" help:"Text to parse."`
	File     string `arg:"raw_text_file" help:"A salt:// address of that text."`
	Saltenv  string `arg:"saltenv" default:"base" help:"Environment of the files."`
}

// indexPlace says where templates and their index are.
type indexPlace struct {
	Path    string `arg:"textfsm_path,keyword" help:"A salt:// folder of templates with an index. The pillar of that name unless given."`
	Index   string `arg:"index_file,keyword" help:"Name of the index. The pillar textfsm_index_file, or index, unless given."`
	Saltenv string `arg:"saltenv,keyword" default:"base" help:"Environment of the templates."`
}

type indexArgs struct {
	Command       string `arg:"command,required" help:"The command that printed the text."`
	Platform      string `arg:"platform" help:"The platform, as the index names it."`
	PlatformGrain string `arg:"platform_grain_name" default:"os" help:"Grain that names the platform otherwise."`
	Text          string `arg:"output,keyword" help:"Text to parse."`
	File          string `arg:"output_file,keyword" help:"A salt:// address of that text."`
	indexPlace
}

func textfsmFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("textfsm.extract", "Parse text into rows with a TextFSM template.", func(c *funcs.Call, a extractArgs) (any, error) {
			return parseText(c, a.Text, a.File, a.Saltenv, func(text string) (*value.List, error) {
				return extract(c, a.Template, a.Saltenv, text)
			}), nil
		}),
		funcs.Define("textfsm.index", "Parse a command's output with the template that an index gives for it.", func(c *funcs.Call, a indexArgs) (any, error) {
			return parseText(c, a.Text, a.File, a.Saltenv, func(text string) (*value.List, error) {
				return a.extract(c, cmp.Or(a.Platform, platformOf(c, a.PlatformGrain)), a.Command, text)
			}), nil
		}),
	}
}

func readText(c *funcs.Call, source, env string) (string, error) {
	data, err := builtin.ReadSource(c, source, env)
	return textfile.Clean(data), err
}

func parseText(c *funcs.Call, text, file, env string, parse func(string) (*value.List, error)) *value.Map {
	var err error
	if text == "" && file == "" {
		err = errors.New("give the text to parse, or a file that holds it")
	} else if text == "" {
		text, err = readText(c, file, env)
	}
	if err != nil {
		return reply(nil, "", err)
	}
	rows, err := parse(text)
	return reply(rows, "", err)
}

func platformOf(c *funcs.Call, grain string) string {
	return c.Grains.Text(cmp.Or(c.Pillar.Text("textfsm_platform_grain"), grain))
}

func extract(c *funcs.Call, source, env, text string) (*value.List, error) {
	definition, err := readText(c, source, env)
	if err != nil {
		return nil, err
	}
	template, err := textfsm.Parse(definition)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return template.Rows(text)
}

func (p indexPlace) extract(c *funcs.Call, platform, command, text string) (*value.List, error) {
	folder := strings.TrimSuffix(cmp.Or(p.Path, c.Pillar.Text("textfsm_path")), "/") + "/"
	if folder == "/" {
		return nil, errors.New("give textfsm_template, or textfsm_path with an index")
	}
	index, err := readText(c, folder+cmp.Or(p.Index, c.Pillar.Text("textfsm_index_file"), "index"), p.Saltenv)
	if err != nil {
		return nil, err
	}
	names, err := textfsm.Lookup(index, platform, command)
	switch {
	case err != nil:
		return nil, err
	case len(names) == 0:
		return nil, fmt.Errorf("the index has no template for it on the platform %q", platform)
	case len(names) > 1:
		return nil, fmt.Errorf("the index joins %d templates for it, which is not supported; name one as textfsm_template", len(names))
	}
	return extract(c, folder+names[0], p.Saltenv, text)
}
