package postgres

import (
	"strings"
	"testing"
)

func TestNamesStayNamesInSQL(t *testing.T) {
	a := privilegesArgs{objectArgs: objectArgs{Name: "o'neil"}, Object: `a"b`, Kind: "table", Schema: "public", Privileges: "select"}
	words, err := a.words()
	query, what := a.statements(words, true)
	if err != nil || what != `SELECT ON table "public"."a""b"` || !strings.Contains(query, "E'o''neil'") {
		t.Errorf("got %s and %s, %v", query, what, err)
	}
	if a.Privileges = "SELECT; SELECT 1"; a.Check() == nil {
		t.Error("an unknown privilege was accepted")
	}
}
