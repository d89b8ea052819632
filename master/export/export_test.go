package export

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/brinemesh/brine/master/client"
)

func resourceOf(kind, name string, spec any) client.Resource {
	text, _ := json.Marshal(spec)
	return client.Resource{Kind: kind, Name: name, Spec: text}
}

func exported(t rapid.TB, resources ...client.Resource) []byte {
	text, _, err := HCL(func(kind string) (list []client.Resource, _ error) {
		for _, r := range resources {
			if r.Kind == kind {
				list = append(list, r)
			}
		}
		return list, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestWhatIsWrittenAndWhatIsLeftOut(t *testing.T) {
	inGit := resourceOf("saved-state", "theirs", client.SavedStateSpec{Content: "a"})
	inGit.ManagedBy = "git-project infra"
	text := string(exported(t, inGit,
		resourceOf("group", "1.a", client.GroupSpec{Nodes: []string{"x", "y"}}),
		resourceOf("group", "1-a", client.GroupSpec{Pattern: "*"}),
		resourceOf("window", "w", client.WindowSpec{Group: "1-a", Cron: "0 2 * * *", Duration: "1h"}),
		resourceOf("git-project", "infra", client.GitProjectSpec{URL: "/r", Password: client.HiddenSecret, AutoPublish: true, MaxMegabytes: 9}),
		resourceOf("enrollment", "fresh", client.EnrollmentSpec{}),
	))
	for _, want := range []string{`to = brine_group._1_a id = "1.a"`, `nodes = ["x", "y"]`, `group = brine_group._1_a_2.name`, `auto_publish = true max_megabytes = 9`} {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%s is not in\n%s", want, text)
		}
	}
	for _, unwanted := range []string{"theirs", "password", "fresh"} {
		if strings.Contains(text, unwanted) {
			t.Errorf("%s is in\n%s", unwanted, text)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"$", "$", "%", "{", "${", "%{", "}", "~", "\n", "\n", "\r", "\t", " ", `\`, `"`, "EOT", "#", "a", "é", "\x00"})
	texts := rapid.Map(rapid.SliceOfN(pieces, 1, 12), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		text := texts.Draw(t, "text") + rapid.SampledFrom([]string{"", "\n"}).Draw(t, "end")
		source := exported(t, resourceOf("event-rule", "r", client.EventRuleSpec{Tag: text, Where: map[string]string{text: text}, Function: "f"}))
		file, faults := hclsyntax.ParseConfig(source, "export.tf", hcl.InitialPos)
		if faults.HasErrors() {
			t.Fatalf("%v in\n%s", faults, source)
		}
		attributes := file.Body.(*hclsyntax.Body).Blocks[2].Body.Attributes
		for name, want := range map[string]cty.Value{"tag": cty.StringVal(text), "where": cty.ObjectVal(map[string]cty.Value{text: cty.StringVal(text)})} {
			if got, faults := attributes[name].Expr.Value(nil); faults.HasErrors() || !got.RawEquals(want) {
				t.Fatalf("%s reads as %#v (%v) in\n%s", name, got, faults, source)
			}
		}
	})
}
