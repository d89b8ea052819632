package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// class is a kind of object that has privileges.
type class struct {
	privileges string
	catalog    string // a query for each object's name, schema, owner and acl
	code       string // for acldefault
}

func classOf(kind string) (class, bool) {
	const relations = "SELECT relname, nspname, relowner, relacl FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind "
	found, ok := map[string]class{
		"table":      {"SELECT INSERT UPDATE DELETE TRUNCATE REFERENCES TRIGGER", relations + "IN ('r', 'v', 'm', 'f', 'p')", "r"},
		"sequence":   {"USAGE SELECT UPDATE", relations + "= 'S'", "s"},
		"schema":     {"CREATE USAGE", "SELECT nspname, NULL::name, nspowner, nspacl FROM pg_namespace", "n"},
		"database":   {"CREATE CONNECT TEMPORARY", "SELECT datname, NULL::name, datdba, datacl FROM pg_database", "d"},
		"tablespace": {"CREATE", "SELECT spcname, NULL::name, spcowner, spcacl FROM pg_tablespace", "t"},
		"language":   {"USAGE", "SELECT lanname, NULL::name, lanowner, lanacl FROM pg_language", "l"},
		"group":      {},
	}[kind]
	return found, ok
}

type privilegesArgs struct {
	objectArgs
	Object      string `arg:"object_name,required" help:"What they are about; ALL for every table or sequence of a schema."`
	Kind        string `arg:"object_type,required" help:"table, sequence, schema, database, tablespace, language or group."`
	Privileges  any    `arg:"privileges" help:"Such as SELECT and INSERT, or ALL."`
	GrantOption bool   `arg:"grant_option" help:"Let the role pass them on."`
	Schema      string `arg:"prepend" default:"public" help:"Schema of a table or sequence."`
}

// Check implements [state.Checker].
func (a privilegesArgs) Check() error {
	_, err := a.words()
	return err
}

// words are the privileges. They go into SQL unquoted, so each must be a known one.
func (a privilegesArgs) words() (words []string, err error) {
	class, ok := classOf(a.Kind)
	if !ok {
		return nil, fmt.Errorf("the object_type '%s' is not supported; use table, sequence, schema, database, tablespace, language or group", a.Kind)
	}
	for _, word := range funcs.Words(a.Privileges) {
		if word = strings.ToUpper(strings.TrimSpace(word)); word == "TEMP" {
			word = "TEMPORARY"
		}
		if word == "ALL" {
			return strings.Fields(class.privileges), nil
		} else if !slices.Contains(strings.Fields(class.privileges), word) {
			return nil, fmt.Errorf("a %s has no privilege '%s'; it has: %s", a.Kind, word, class.privileges)
		}
		words = append(words, word)
	}
	return words, nil
}

// statements gives a query that says "t" if there is nothing to do, and what is to be granted or revoked.
func (a privilegesArgs) statements(words []string, grant bool) (settled, what string) {
	class, _ := classOf(a.Kind)
	role := "(SELECT oid FROM pg_roles WHERE rolname = " + sqlText(a.Name) + ")"
	if strings.EqualFold(a.Name, "public") {
		role = "0"
	}
	passOn := grant && a.GrantOption
	if a.Kind == "group" {
		return fmt.Sprintf("SELECT EXISTS (SELECT FROM pg_auth_members WHERE member = %s AND pg_get_userbyid(roleid) = %s AND admin_option >= %t) = %t",
			role, sqlText(a.Object), passOn, grant), sqlName(a.Object)
	}
	where, on, ifNone := "name = "+sqlText(a.Object), a.Kind+" "+sqlName(a.Object), !grant
	if inSchema := a.Kind == "table" || a.Kind == "sequence"; inSchema && strings.EqualFold(a.Object, "ALL") {
		where, on, ifNone = "schema = "+sqlText(a.Schema), "ALL "+a.Kind+"s IN SCHEMA "+sqlName(a.Schema), true
	} else if inSchema {
		where, on = where+" AND schema = "+sqlText(a.Schema), a.Kind+" "+sqlName(a.Schema)+"."+sqlName(a.Object)
	}
	held := fmt.Sprintf("SELECT count(DISTINCT privilege_type) FROM aclexplode(coalesce(acl, acldefault('%s', owner))) "+
		"WHERE grantee = %s AND is_grantable >= %t AND privilege_type IN ('%s')", class.code, role, passOn, strings.Join(words, "', '"))
	return fmt.Sprintf("SELECT coalesce(bool_and((%s) = %d), %t) FROM (%s) AS o (name, schema, owner, acl) WHERE %s",
		held, map[bool]int{true: len(words)}[grant], ifNone, class.catalog, where), strings.Join(words, ", ") + " ON " + on
}

func planPrivileges(grant bool) func(*state.Call, privilegesArgs) (state.Plan, error) {
	return func(c *state.Call, a privilegesArgs) (state.Plan, error) {
		words, err := a.words()
		if err != nil {
			return state.Plan{}, err
		}
		query, what := a.statements(slices.Compact(slices.Sorted(slices.Values(words))), grant)
		settled, err := a.server().psql(c.Call, query)
		role, shown := sqlName(a.Name), "The privilege(s): "+strings.Join(funcs.Words(a.Privileges), ",")
		if strings.EqualFold(a.Name, "public") {
			role = "PUBLIC"
		}
		option := " WITH GRANT OPTION"
		if a.Kind == "group" {
			shown, option = "The privilege(s): "+a.Object, " WITH ADMIN OPTION"
		}
		switch {
		case settled == "t" && grant:
			return state.Settled("The requested privilege(s) are already set"), nil
		case settled == "t":
			return state.Settled("The requested privilege(s) are not set so cannot be revoked"), nil
		case grant:
			return a.change(c, err, shown+" are set to be granted to "+a.Name, shown+" have been granted to "+a.Name, "Present",
				"GRANT "+what+" TO "+role+map[bool]string{true: option}[a.GrantOption])
		}
		return a.change(c, err, shown+" are set to be revoked from "+a.Name, shown+" have been revoked from "+a.Name, "Absent", "REVOKE "+what+" FROM "+role)
	}
}
