package manifest

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/master/client"
)

func TestValuesStayAsWritten(t *testing.T) {
	const want = `{"z":"0644","at":"16:10","v":1.10,"no":"no","t":true,"day":"2027-01-02","l":[1,null],"same":[1,null]}`
	const file = "---\nkind: group\nname: 7\nspec: {z: 0644, at: 16:10, v: 1.10, no: no, t: True, day: 2027-01-02, l: &l [1, ~], same: *l}\n---\n"
	for name, text := range map[string]string{
		"plain": file, "from Windows": "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"),
		"JSON": "[\n\t{\"kind\": \"group\", \"name\": \"7\", \"updated_by\": \"ops\", \"spec\": " + want + "}\n]",
	} {
		got, err := Read([]byte(text))
		if err != nil || len(got) != 1 || got[0].Name != "7" || string(got[0].Spec) != want {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	const head = "kind: group\nname: a\n"
	for text, want := range map[string]string{
		head + head:                     `line 3: "kind" is given twice`,
		head + "sepc: {}":               `line 3: a resource has kind, name, spec and enabled, not "sepc"; did you mean 'spec'?`,
		head + "spec: {a: {{ b }}}":     "line 3: a key must be text",
		head + "spec: {a: !secret b}":   "line 3: the tag !secret",
		head + "spec: {<<: {a: 1}}":     "line 3: << is not supported",
		head + "spec: &a {again: *a}":   "line 3: the value is too deep",
		head + "enabled: maybe":         "line 3: enabled must be true or false",
		head + "---\nspec: {}":          "line 4: a resource needs a kind and a name",
		"# a note\nwhat is this":        "line 2: a resource is a map",
		strings.Repeat(" ", MaxBytes+1): "larger than 16 MiB",
	} {
		if _, err := Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: %v", text, err)
		}
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	tricky := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("a \n#:-<0.~"))), rapid.SampledFrom([]string{"true", "null", "1e3", "<<"}))
	rapid.Check(t, func(t *rapid.T) {
		spec, _ := json.Marshal(map[string]any{"n": 1.5, "texts": rapid.MapOf(tricky, tricky).Draw(t, "texts")})
		var file bytes.Buffer
		if err := Write(&file, []client.Resource{{Kind: "k", Name: "1", Spec: spec}, {Kind: "k", Name: "b", Spec: spec}}); err != nil {
			t.Fatal(err)
		}
		got, err := Read(file.Bytes())
		if err != nil || len(got) != 2 || !bytes.Equal(got[0].Spec, spec) || !bytes.Equal(got[1].Spec, spec) {
			t.Fatalf("%s\nread as %v, %v", &file, got, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("kind: a\nname: b\nspec: {c: &d [1, !!int x], e: *d}\n---\n- {}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		resources, _ := Read(data)
		if _, err := json.Marshal(resources); err != nil {
			t.Fatal(err)
		}
	})
}
