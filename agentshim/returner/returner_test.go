package returner_test

import (
	"os"
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/returner"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

func TestOptionsComeFromTheJobItsConfigOrTheNode(t *testing.T) {
	t.Chdir(t.TempDir())
	node := &funcs.Node{
		Opts:   value.MapOf("cachedir", ".", "return", "rawfile_json", "rawfile_json.filename", "usual"),
		Pillar: value.MapOf("audit.rawfile_json", value.MapOf("filename", "other")),
	}
	for file, job := range map[string]*value.Map{
		"usual": value.MapOf("ret", "rawfile_json"),
		"other": value.MapOf("ret_config", "audit"),
		"given": value.MapOf("ret_config", "audit", "ret_kwargs", value.MapOf("filename", "given")),
	} {
		returner.Host{}.Deliver(node.NewCall(t.Context()), job, value.MapOf("return", "a\nb"))
		if text, err := os.ReadFile(file); !strings.HasPrefix(string(text), `{"return": "a\nb"`) || strings.Count(string(text), "\n") != 1 {
			t.Errorf("%s holds %q (%v)", file, text, err)
		}
	}
}

func TestAFaultyReturnerIsRefusedByName(t *testing.T) {
	c := (&funcs.Node{Opts: value.MapOf("cachedir", t.TempDir(), "syslog.level", "LOUD")}).NewCall(t.Context())
	for names, want := range map[string]string{"rawfile_json,redis": "'redis' is not available; this node has rawfile_json, syslog", "syslog": "the returner syslog: "} {
		if err := (returner.Host{}).Check(c, value.MapOf("ret", names)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", names, err)
		}
	}
}
