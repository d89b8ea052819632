//go:build unix

package extension_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/extension"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/testbed/need"
)

const wayward = `import os, time
def chatter():
    print("not for the agent")
    os.system("echo nor this; cat")
    return "answer"
def die(): os._exit(3)
def flood(): return "x" * (17 << 20)
def crash(): return 1 / 0
def hang():
    __salt__["own.cancel"]()
    time.sleep(3600)
`

func TestAWaywardModuleFailsOnlyItsCall(t *testing.T) {
	need.Program(t, "python3")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	own := funcs.Define("own.cancel", "", func(*funcs.Call, funcs.None) (any, error) { cancel(); return nil, nil })
	node := &funcs.Node{
		Opts: value.MapOf("cachedir", t.TempDir()), Table: funcs.NewTable(extension.Funcs(), []*funcs.Func{own}),
		Files: funcstest.Files{"base": funcstest.Folder(map[string]string{"_modules/odd.py": wayward, "_modules/broken.py": "import nosuch"})},
	}
	c := node.NewCall(ctx)
	for _, step := range [][2]string{
		{"saltutil.sync_modules", "['modules.broken', 'modules.odd']"},
		{"extension.faults", "No module named 'nosuch'"},
		{"odd.die", "it ended without an answer"},
		{"odd.flood", "longer than 16 MiB"},
		{"odd.crash", "ZeroDivisionError: division by zero (" + filepath.Join(node.Opts.Text("cachedir"), "extmods/modules/odd.py") + ", line 8)"},
		{"odd.chatter", "answer"},
		{"odd.hang", "context canceled"},
	} {
		returned, err := c.Invoke(step[0], nil, nil)
		got := value.Str(returned)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, step[1]) {
			t.Errorf("%s gave %.200s, want %s", step[0], got, step[1])
		}
	}
}

func TestAHostWithoutPythonSaysSo(t *testing.T) {
	dir := t.TempDir()
	node := &funcs.Node{Opts: value.MapOf("cachedir", dir, "brine_python", filepath.Join(dir, "python3")), Table: funcs.NewTable(extension.Funcs())}
	_, err := funcstest.Run(t, node, "extension.render pass")
	if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "python3") || len(left) > 0 {
		t.Errorf("got %v, and left %v", err, left)
	}
}
