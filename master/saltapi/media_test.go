package saltapi

import (
	"net/http"
	"net/url"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
)

// What the routes answer is compared with salt-api in testbed/conform/testdata/api.

func TestForms(t *testing.T) {
	const form = "batch=10%&arg=1&arg=[a,+b]&tgt=a%2Ab&empty=&kwarg={k:+2}&x=1&x=2"
	const want = "{'batch': '10%', 'arg': [1, ['a', 'b']], 'tgt': 'a*b', 'kwarg': {'k': 2}, 'x': ['1', '2']}"
	if got := value.Repr(parseForm(form)); got != want {
		t.Errorf("got %s", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(1, -1, -1).Draw(t, "text")
		if got := parseForm("password=" + url.QueryEscape(text)).Text("password"); got != text {
			t.Fatalf("got %q", got)
		}
	})
}

func TestTheAnswersType(t *testing.T) {
	for accept, want := range map[string]string{
		"": jsonType, "*/*": jsonType, "*/*, application/x-yaml": yamlType, "application/x-yaml;q=0.5, application/json": jsonType, "text/html": "",
	} {
		if got, _ := accepted(&http.Request{Header: http.Header{"Accept": {accept}}}); got != want {
			t.Errorf("%q: got %q", accept, got)
		}
	}
}

func FuzzCommands(f *testing.F) {
	f.Add(formType, "client=local&tgt=a&fun=b&arg=1&kwarg={a: 1}")
	f.Add(yamlType, "[{client: local_subset, tgt: [a], fun: [b], arg: [[c]], metadata: {1: 2}, subset: x}]")
	f.Fuzz(func(t *testing.T, mediaType, text string) {
		body, _ := parseBody(mediaType, text)
		commands, _ := (&request{body: body}).commands()
		for _, fields := range commands {
			_, _ = command{Map: fields}.arguments()
			if job, err := (command{Map: fields}).jobRequest(); err == nil && value.Packed(job.PackedArgs).Check() != nil {
				t.Errorf("the arguments of %q cannot be read", text)
			}
		}
	})
}
