package file

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/agentshim/textedit"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// copying holds what file.managed and file.recurse share.
type copying struct {
	writing
	Template       any        `arg:"template" help:"Render the content first; jinja or py."`
	Defaults       *value.Map `arg:"defaults" help:"Variables for the template."`
	Context        *value.Map `arg:"context" help:"Variables that win over defaults."`
	Replace        bool       `arg:"replace" default:"true" help:"With False, leave the content of a file that exists."`
	KeepSource     bool       `arg:"keep_source" default:"true" help:"With False, remove the source from the cache afterwards."`
	FollowSymlinks bool       `arg:"follow_symlinks" default:"true" help:"With False, replace a link with a file, and not what it leads to."`
	DirMode        any        `arg:"dir_mode" help:"The mode of the folders that are made."`
	Variables      *value.Map `arg:"kwargs,kwargs" help:"More variables for the template."`
}

type managedArgs struct {
	target
	Source any `arg:"source" help:"A salt:// address, a URL or a path; of a list, the first that exists."`
	source.Trust
	Contents  any    `arg:"contents" help:"The text, or a list of its lines."`
	Pillar    any    `arg:"contents_pillar" help:"The key in pillar of the text, or a list of keys."`
	Grains    any    `arg:"contents_grains" help:"The key in grains of the text, or a list of keys."`
	Delimiter string `arg:"contents_delimiter" default:":" help:"Separates the steps of those keys."`
	Newline   bool   `arg:"contents_newline" default:"true" help:"End the text with a newline."`
	Empty     bool   `arg:"allow_empty" default:"true" help:"With False, fail if the text is empty."`
	Mode      any    `arg:"mode" help:"The mode in octal, or keep for that of the source."`
	FileMode  any    `arg:"file_mode" help:"Has no effect, and gives a warning, as in Salt."`
	creating
	copying
}

// Salt's own arguments are never taken for a template's variables.
var unsupported = []string{
	"selinux", "signature", "source_hash_sig", "signed_by_any", "signed_by_all", "keyring", "gnupghome", "sig_backend",
	"win_owner", "win_perms", "win_deny_perms", "win_inheritance", "win_perms_reset", "beacon", "beacon_data",
}

func (a copying) check() error {
	for key := range a.Variables.All() {
		if slices.Contains(unsupported, value.Str(key)) || !value.Truthy(a.Template) {
			return fmt.Errorf("the argument '%s' is not supported; sys.state_doc lists those that are", value.Str(key))
		}
	}
	return errors.Join(source.CheckTemplate(a.Template), checkModes(a.DirMode), a.writing.check())
}

func isKeep(mode any) bool { return strings.EqualFold(value.Str(mode), "keep") }

// Check implements [state.Checker].
func (a managedArgs) Check() error {
	if isKeep(a.Mode) {
		a.Mode = nil
	}
	return errors.Join(a.check(), checkModes(a.Mode), source.Check(a.Source))
}

func planManaged(c *state.Call, a managedArgs) (state.Plan, error) {
	plan, err := a.plan(c)
	if a.FileMode == nil || err != nil {
		return plan, err
	}
	return warned(plan, "The 'file_mode' argument will be ignored.  Please use 'mode' instead to set file permissions."), nil
}

// warned adds a warning to whatever a plan reports.
func warned(plan state.Plan, warning string) state.Plan {
	plan.Warnings = append(plan.Warnings, warning)
	for _, step := range []*func() (state.Report, error){&plan.Apply, &plan.Probe} {
		if inner := *step; inner != nil {
			*step = func() (state.Report, error) {
				r, err := inner()
				r.Warnings = append(r.Warnings, warning)
				return r, err
			}
		}
	}
	return plan
}

func (a managedArgs) plan(c *state.Call) (state.Plan, error) {
	text, err := a.text(c)
	if err != nil {
		return state.Plan{}, err
	}
	keepMode := isKeep(a.Mode)
	if keepMode {
		a.Mode = nil
	}
	f, plan, err := a.open(c, a.target, a.writing, a.Mode)
	if f == nil {
		return plan, err
	}
	f.follow = a.FollowSymlinks
	f.dirMode, _ = hostfs.ParseMode(a.DirMode)
	sourced := value.Truthy(a.Source)
	switch {
	case hostfs.Exists(f.path) && (!a.Replace || !sourced && text == nil):
		return f.planPerms()
	case sourced:
		return a.planSource(f, keepMode)
	case text != nil:
		if f.content, err = a.finish(f, text); err != nil {
			return state.Plan{}, err
		}
	default:
		f.blank = true
	}
	return f.plan()
}

// text is what contents, contents_pillar or contents_grains give, or nil.
func (a managedArgs) text(c *state.Call) (any, error) {
	given := len(slices.DeleteFunc([]any{a.Contents, a.Pillar, a.Grains}, func(v any) bool { return v == nil }))
	const three = "'contents', 'contents_pillar', or 'contents_grains'"
	switch {
	case given == 0:
		return nil, nil
	case value.Truthy(a.Source):
		return nil, state.Failf("'source' cannot be used in combination with " + three)
	case isKeep(a.Mode):
		return nil, state.Failf("Mode preservation cannot be used in combination with " + three)
	case given > 1:
		return nil, state.Failf("Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted")
	}
	text, origin, err := a.Contents, "'contents'", error(nil)
	if a.Pillar != nil {
		text, err = a.gather(c.Pillar, a.Pillar, "Pillar")
		origin = "contents_pillar " + value.Str(a.Pillar)
	} else if a.Grains != nil {
		text, err = a.gather(c.Grains, a.Grains, "Grain")
		origin = "contents_grains " + value.Str(a.Grains)
	}
	if err != nil || text == nil {
		return nil, err
	}
	if !a.Empty && !value.Truthy(text) {
		return nil, state.Failf("%s value would result in empty contents. Set allow_empty to True to allow the managed file to be empty.", origin)
	}
	if len(value.Listed(text)) == 0 {
		return nil, state.Failf("Contents specified by contents/contents_pillar/contents_grains is not a string or list of strings, and is not binary data. SLS is likely malformed.")
	}
	return text, nil
}

func (a managedArgs) gather(data *value.Map, keys any, kind string) (any, error) {
	var texts []string
	for _, key := range value.Listed(keys) {
		found, ok := lookUp(data, key, a.Delimiter)
		if !ok {
			return nil, state.Failf("%s %s does not exist", kind, value.Str(key))
		}
		if _, isList := value.Items(keys); !isList {
			return found, nil
		}
		texts = append(texts, textOf(found))
	}
	return strings.Join(texts, textedit.Newline()), nil
}

func textOf(v any) string {
	if data, ok := v.([]byte); ok {
		return string(data)
	}
	return value.Str(v)
}

// finish turns what text gave into the file's content.
func (a managedArgs) finish(f *wanted, given any) (content source.Content, err error) {
	if data, ok := given.([]byte); ok && !utf8.Valid(data) {
		if value.Truthy(a.Template) {
			err = state.Failf("Contents specified by contents/contents_pillar/contents_grains appears to be binary data, and as will not be able to be treated as a Jinja template.")
		}
		return source.Content{Text: string(data)}, err
	}
	var rows []string
	for _, part := range value.Listed(given) {
		rows = append(rows, textedit.Rows(textOf(part))...)
	}
	if content.Text = textedit.Join(rows); !a.Newline {
		content.Text = strings.TrimRight(strings.TrimRight(content.Text, "\n"), "\r")
	}
	if value.Truthy(a.Template) {
		if content, err = (source.Ref{URL: "contents", Env: f.c.Env}).Render(f.c.Call, a.Template, content, a.Defaults, a.Context); err != nil {
			return content, err
		}
	}
	return a.encode(content.Text)
}

func (a managedArgs) planSource(f *wanted, keepMode bool) (state.Plan, error) {
	c := f.c
	ref, err := source.Choose(c.Call, a.Source, source.Ref{Env: c.Env, Trust: a.Trust})
	if err != nil {
		return state.Plan{}, state.Failf("Unable to manage file: %w", err)
	}
	unable := func(err error) (state.Plan, error) {
		return state.Plan{Probe: always(state.Report{}, err), Apply: always(state.Report{}, state.Failf("Unable to manage file: %w", err))}, nil
	}
	if ref.Unverifiable() {
		return unable(state.Failf("Unable to verify upstream hash of source file %s, please set source_hash or set skip_verify to True", ref))
	}
	if ref.SkipVerify || ref.Where() == source.Tree {
		ref.Hash = ""
	}
	ref, sum, err := ref.Pinned(c.Call, f.path)
	if err != nil {
		return unable(err)
	}
	if ref.Where() == source.Web && !value.Truthy(a.Template) && sum.Fits(source.Content{Path: f.path}) {
		return f.planPerms()
	}
	fetched, err := ref.Fetch(c.Call)
	if f.content, f.sourced = fetched, true; err == nil && value.Truthy(a.Template) {
		if err = ref.Verify(fetched, sum); err == nil { // before it can run anything
			f.content, err = ref.Render(c.Call, a.Template, fetched, a.variables(f, ref), a.Variables, a.Defaults, a.Context)
		}
	}
	if err != nil {
		return unable(err)
	}
	if keepMode {
		f.perms.Mode = fetched.Mode
	}
	f.verify = func() error { return ref.Verify(fetched, sum) }
	plan, err := f.plan()
	if apply := plan.Apply; apply != nil && !a.KeepSource {
		plan.Apply = func() (state.Report, error) {
			r, err := apply()
			return r, errors.Join(err, ref.Forget(c.Call))
		}
	}
	return plan, err
}

// variables are those that Salt gives a source's template.
func (a managedArgs) variables(f *wanted, ref source.Ref) *value.Map {
	vars := value.MapOf("name", f.path, "source", ref.URL, "user", f.perms.User.Given, "group", f.perms.Group.Given, "mode", nil, "attrs", a.Attrs)
	if f.perms.Mode != "" {
		vars.Set("mode", string(f.perms.Mode))
	}
	if gathered := accumulatorsOf(f.c).texts(f.path); gathered.Len() > 0 {
		vars.Set("accumulator", gathered)
	}
	return vars
}
