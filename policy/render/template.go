package render

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja"
)

// expand is the jinja renderer.
func (j *job) expand(ctx context.Context) error {
	env, file, err := j.template(ctx)
	if err != nil {
		return err
	}
	if j.text, err = env.Render(ctx, file); err != nil {
		return err
	}
	if j.in.Filter != nil {
		j.text = j.in.Filter(j.text)
	}
	if strings.HasSuffix(file.Text, "\n") { // Jinja drops it, and Salt puts it back
		j.text.Text += "\n"
	}
	j.Data = j.text.Text
	return nil
}

func (j *job) template(ctx context.Context) (*jinja.Env, jinja.File, error) {
	env := &jinja.Env{
		AllowUndefined: value.Truthy(j.Opts.Get("allow_undefined")),
		Globals:        j.variables(),
		Functions:      j.Functions,
		Host:           j.Host,
		Limits:         j.Limits,
		Cache:          j.Cache,
		Guide:          j.Guide,
		Load: func(name string) (string, error) {
			data, err := j.read(ctx, Input{Saltenv: j.in.Saltenv, Path: name})
			if text := textfile.Clean(data); err != nil || utf8.ValidString(text) {
				return text, err
			}
			return "", errors.New("it is not UTF-8; save the file in that encoding")
		},
	}
	file := jinja.File{Name: j.file, Text: j.text.Text}
	settings := j.settings(env.Globals.Get("sls") != "")
	settings.Update(j.cutHeader(&file))
	return env, file, j.configure(&env.Syntax, settings)
}

// variables returns what Salt gives a template.
func (j *job) variables() *value.Map {
	in := j.in
	vars := value.NewMap(16 + in.Context.Len())
	vars.Set("saltenv", cmp.Or(in.Saltenv, "base"))
	vars.Set("sls", in.SLS)
	for name, m := range map[string]*value.Map{"grains": j.Grains, "pillar": j.Pillar, "opts": j.Opts, "proxy": nil} {
		vars.Set(name, cmp.Or(m, &value.Map{}))
	}
	file, dir := path.Base(in.Path), ""
	if in.SLS != "" {
		file, dir = in.Path, strings.TrimSuffix(strings.TrimSuffix(in.Path, file), "/")
	}
	dotted := strings.ReplaceAll(dir, "/", ".")
	for _, pair := range [...][2]string{
		{"tplpath", cmp.Or(in.FullPath, in.Path)}, {"tplfile", file}, {"tpldir", cmp.Or(dir, ".")}, {"tpldot", dotted},
		{"slspath", dir}, {"slsdotpath", dotted},
		{"slscolonpath", strings.ReplaceAll(dir, "/", ":")}, {"sls_path", strings.ReplaceAll(dir, "/", "_")},
	} {
		vars.Set(pair[0], pair[1])
	}
	vars.Update(in.Context)
	return vars
}
