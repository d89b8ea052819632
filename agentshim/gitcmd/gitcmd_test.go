package gitcmd

import (
	"os"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
)

func TestAPasswordIsEscapedAndHidden(t *testing.T) {
	access := Access{HTTPSUser: "me", HTTPSPass: "p@ss/word"}
	address, err := access.Address("https://example.com/r.git")
	if address != "https://me:p%40ss%2Fword@example.com/r.git" || Redact("at '"+address+"'") != "at 'https://<redacted>@example.com/r.git'" {
		t.Errorf("got %s, shown as %s (%v)", address, Redact(address), err)
	}
	if _, err := access.Address("http://example.com/r.git"); err == nil {
		t.Error("it would be sent in the clear")
	}
}

func TestAKeyOfTheTreeIsPrivateAndPassing(t *testing.T) {
	type arguments struct {
		Argv    any        `arg:"cmd" help:"The command."`
		Options *value.Map `arg:"kwargs,kwargs" help:"All else."`
	}
	var key string
	run := funcs.Define("cmd.run_all", "Look at the key.", func(_ *funcs.Call, a arguments) (any, error) {
		key = strings.Split(a.Options.Map("env").Text("GIT_SSH_COMMAND"), "'")[1]
		if info, err := os.Stat(key); err != nil || info.Mode() != 0o600 || info.Size() != 6 {
			t.Errorf("the key's file is %v (%v)", info, err)
		}
		return &value.Map{}, nil
	})
	node := &funcs.Node{Table: funcs.NewTable([]*funcs.Func{run}), Files: funcstest.Files{"base": funcstest.Folder(map[string]string{"key": "secret"})}}
	_, err := Repo{Call: node.NewCall(t.Context()), Access: Access{Identity: "salt://key"}}.Refs("example.com:r.git")
	if _, gone := os.Stat(key); err != nil || key == "" || gone == nil {
		t.Errorf("got %v, and left %q", err, key)
	}
}
