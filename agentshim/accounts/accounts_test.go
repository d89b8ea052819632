package accounts_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
)

func TestLookups(t *testing.T) {
	db := accounts.DB{Root: t.TempDir()}
	err := os.CopyFS(db.Root, funcstest.Folder(map[string]string{
		"etc/passwd": "#old:x:1:1:::\nbroken\n+nis:x:::::\nwww:x:33:34:Web:/var/www:/bin/sh\r\n",
		"etc/group":  "www:x:34:www\nadm:x:4:root,www\nmail:x:8:\n",
	}))
	if err != nil {
		t.Fatal(err)
	}
	byName, _ := db.User(t.Context(), "www")
	byNumber, _ := db.User(t.Context(), "33")
	if want := (accounts.User{Name: "www", Password: "x", UID: 33, GID: 34, Gecos: "Web", Home: "/var/www", Shell: "/bin/sh"}); byName != want || byNumber != want || len(db.Users()) != 1 {
		t.Errorf("got %v by name and %v by number, among %v", byName, byNumber, db.Users())
	}
	if got := fmt.Sprint(db.GroupsOf(t.Context(), byName)); got != "[{adm x 4 [root www]} {www x 34 [www]}]" {
		t.Errorf("the groups are %s", got)
	}
	if user, ok := db.User(t.Context(), "root"); ok {
		t.Errorf("found the host's own %v", user)
	}
}
