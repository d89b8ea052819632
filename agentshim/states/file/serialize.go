package file

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/agentshim/textedit"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

type serializeArgs struct {
	target
	Dataset    any    `arg:"dataset" help:"The data."`
	Pillar     string `arg:"dataset_pillar" help:"The key in pillar of the data."`
	Serializer string `arg:"serializer" help:"One of yaml, json, configparser and python; yaml unless given."`
	Formatter  string `arg:"formatter" help:"An older name for serializer."`
	Options    any    `arg:"serializer_opts" help:"Arguments of slsutil.serialize, as a list of dicts."`
	Merge      bool   `arg:"merge_if_exists" help:"Merge the data into what the file holds."`
	Mode       any    `arg:"mode" help:"The mode in octal."`
	creating
	writing
}

func (a serializeArgs) format() string {
	return strings.ToLower(cmp.Or(a.Serializer, a.Formatter, "yaml"))
}

// Check implements [state.Checker].
func (a serializeArgs) Check() error {
	if !slices.Contains([]string{"yaml", "json", "configparser", "python"}, a.format()) {
		return fmt.Errorf("the serializer '%s' is not supported; use yaml, json, configparser or python", a.format())
	}
	return errors.Join(checkModes(a.Mode), a.check())
}

func planSerialize(c *state.Call, a serializeArgs) (state.Plan, error) {
	f, plan, err := a.open(c, a.target, a.writing, a.Mode)
	if f == nil {
		return plan, err
	}
	data, err := a.data(c)
	if err != nil {
		return state.Plan{}, err
	}
	existing, err := a.existingData(f)
	if err != nil {
		return state.Plan{}, state.Failf("Failed to deserialize existing data: %w", err)
	}
	if existing != nil {
		if data = merged(existing, data); value.Equal(existing, data) {
			return state.Settled("The file %s is in the correct state", f.path), nil
		}
	}
	text, err := c.Invoke("slsutil.serialize", []any{a.format(), data}, a.options())
	if err == nil {
		f.content, err = a.encode(value.Str(text) + "\n")
	}
	if err != nil {
		return state.Plan{}, err
	}
	if plan, err = f.plan(); err != nil || plan.Changes.Len() == 0 {
		return plan, err
	}
	plan.Comment = "Dataset will be serialized and stored into " + f.path
	if !f.ShowChanges {
		plan.Changes.Set("diff", textedit.Hidden)
	} else if before, ok := existing.(*value.Map); ok {
		after, _ := data.(*value.Map)
		plan = withDiff(plan, differences(before, after))
	}
	return plan, nil
}

func withDiff(plan state.Plan, diff any) state.Plan {
	plan.Changes.Set("diff", diff)
	apply := plan.Apply
	plan.Apply = func() (state.Report, error) {
		r, err := apply()
		if err == nil {
			r.Changes.Set("diff", diff)
		}
		return r, err
	}
	return plan
}

func (a serializeArgs) data(c *state.Call) (any, error) {
	switch {
	case a.Serializer != "" && a.Formatter != "":
		return nil, state.Failf("Only one of serializer and formatter are allowed")
	case value.Truthy(a.Dataset) && a.Pillar != "":
		return nil, state.Failf("Only one of 'dataset' and 'dataset_pillar' is permitted")
	case a.Pillar != "":
		data, found := lookUp(c.Pillar, a.Pillar, "")
		if !found {
			return nil, state.Failf("Pillar %s does not exist", a.Pillar)
		}
		a.Dataset = data
	}
	if a.Dataset == nil {
		return nil, state.Failf("Neither 'dataset' nor 'dataset_pillar' was defined")
	}
	return a.Dataset, nil
}

func (a serializeArgs) options() *value.Map {
	options := &value.Map{}
	switch a.format() {
	case "yaml":
		options = value.MapOf("default_flow_style", false, "allow_unicode", a.Encoding != "")
	case "json":
		options = value.MapOf("indent", 2, "separators", []string{",", ": "}, "sort_keys", true)
	}
	for _, item := range value.Listed(a.Options) {
		more, _ := item.(*value.Map)
		options.Update(more)
	}
	return options
}

func (a serializeArgs) existingData(f *wanted) (any, error) {
	if !a.Merge || !hostfs.IsFile(f.path) {
		return nil, nil
	}
	text, err := hostfs.Read(f.path)
	if encoding, _ := textedit.FindEncoding(a.Encoding); err == nil {
		text, err = encoding.Decode(text)
	}
	if err != nil {
		return nil, err
	}
	return f.c.Invoke("slsutil.deserialize", []any{a.format(), text}, nil)
}

// merged is base with the keys of more, at every depth. Neither is changed.
func merged(base, more any) any {
	into, _ := base.(*value.Map)
	from, _ := more.(*value.Map)
	if into == nil || from == nil {
		return more
	}
	into = into.Clone()
	for key, v := range from.All() {
		old, _ := into.Lookup(key)
		into.Set(key, merged(old, v))
	}
	return into
}

// differences gives the old and new value of each key that after changes or adds.
func differences(before, after *value.Map) *value.Map {
	diff := &value.Map{}
	for key, v := range after.All() {
		old, had := before.Lookup(key)
		oldMap, _ := old.(*value.Map)
		newMap, _ := v.(*value.Map)
		switch {
		case !had:
			diff.Set(key, value.MapOf("new", v, "old", "<_null_>"))
		case value.Equal(old, v):
		case oldMap != nil && newMap != nil:
			diff.Set(key, differences(oldMap, newMap))
		default:
			diff.Set(key, value.MapOf("new", v, "old", old))
		}
	}
	return diff
}

type decodeArgs struct {
	target
	Data     string `arg:"encoded_data" help:"The content, encoded."`
	Pillar   string `arg:"contents_pillar" help:"The key in pillar of the encoded content."`
	Encoding string `arg:"encoding_type" default:"base64" help:"Only base64 is supported."`
	Checksum string `arg:"checksum" default:"md5" help:"The type of the hashes that are reported."`
}

// Check implements [state.Checker].
func (a decodeArgs) Check() error {
	if a.Encoding != "base64" {
		return fmt.Errorf("the encoding_type '%s' is not supported; use base64", a.Encoding)
	}
	return nil
}

func planDecode(c *state.Call, a decodeArgs) (state.Plan, error) {
	path, err := a.path(c)
	if err != nil {
		return state.Plan{}, err
	}
	if (a.Data == "") == (a.Pillar == "") {
		return state.Plan{}, state.Failf("Specify either the 'encoded_data' or 'contents_pillar' argument.")
	}
	if found, ok := lookUp(c.Pillar, a.Pillar, ""); a.Pillar != "" {
		if a.Data = textOf(found); !ok {
			return state.Plan{}, state.Failf("Pillar data not found.")
		}
	}
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(a.Data), ""))
	if err != nil {
		return state.Plan{}, state.Failf("The data cannot be decoded: %w", err)
	}
	content := source.Content{Text: string(data)}
	sum, err := content.Sum(a.Checksum)
	if err != nil {
		return state.Plan{}, err
	}
	preview, done := report(nil, "File is set to be updated."), report(value.MapOf("old", nil, "new", sum.Hex), "File was updated.")
	if old, err := hostfs.Hash(path, a.Checksum); old == sum.Hex {
		return state.Settled("File is in the correct state."), nil
	} else if err == nil {
		done.Changes.Set("old", old)
		preview.Changes = done.Changes
	}
	p, _ := owner{}.perms(c, nil)
	return change(preview, done, func() error { return content.Put(hostfs.Write, path, p) }), nil
}
