// Package postgres manages a PostgreSQL server through psql: some of Salt's
// postgres module, as [Funcs], and the states of its kin, as [States].
package postgres

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// psqlSeconds bounds one run of psql.
const psqlSeconds = 300

type connectionArgs struct {
	User     string `arg:"user" help:"Role to connect as; postgres.user in the config unless given."`
	Host     string `arg:"host" help:"Server or socket folder; postgres.host unless given."`
	Port     string `arg:"port" help:"Its port; postgres.port unless given."`
	Database string `arg:"maintenance_db" help:"Database to connect to; postgres.maintenance_db, else postgres."`
	Password string `arg:"password" help:"The role's password; postgres.pass unless given."`
	RunAs    string `arg:"runas,keyword" help:"User to run psql as; postgres for a local server."`
}

type queryArgs struct {
	Query string `arg:"query,required" help:"A query that returns rows."`
	connectionArgs
}

type nameArgs struct {
	Name string `arg:"name,required" help:"Name to look up."`
	connectionArgs
}

type rightsArgs struct {
	CreateDB    any `arg:"createdb,keyword" help:"Whether it may create databases."`
	CreateRoles any `arg:"createroles,keyword" help:"Whether it may create roles."`
	Inherit     any `arg:"inherit,keyword" help:"Whether it has the rights of its groups."`
	Login       any `arg:"login,keyword" help:"Whether it may log in; True unless given."`
	Superuser   any `arg:"superuser,keyword" help:"Whether it is a superuser."`
	Replication any `arg:"replication,keyword" help:"Whether it may replicate."`
}

// right is one of a role's: its argument, its word in SQL, its column in pg_roles, and what is asked.
type right struct {
	argument, word, column string
	given                  any
}

func (a rightsArgs) rights() []right {
	return []right{{"createdb", "CREATEDB", "rolcreatedb", a.CreateDB}, {"inherit", "INHERIT", "rolinherit", a.Inherit},
		{"login", "LOGIN", "rolcanlogin", a.Login}, {"createroles", "CREATEROLE", "rolcreaterole", a.CreateRoles},
		{"replication", "REPLICATION", "rolreplication", a.Replication}, {"superuser", "SUPERUSER", "rolsuper", a.Superuser}}
}

func (a rightsArgs) sql() (clauses string) {
	for _, r := range a.rights() {
		if value.Truthy(r.given) {
			clauses += " " + r.word
		} else if r.given != nil {
			clauses += " NO" + r.word
		}
	}
	return clauses
}

type createUserArgs struct {
	Name string `arg:"username,required" help:"Name of the new role."`
	connectionArgs
	rightsArgs
	ConnLimit    int    `arg:"connlimit,keyword" default:"-1" help:"How many connections it may have."`
	RolePassword string `arg:"rolepassword,keyword" help:"Its password, which the server hashes unless it is a hash."`
	ValidUntil   string `arg:"valid_until,keyword" help:"When the password expires."`
	Groups       any    `arg:"groups,keyword" help:"Roles that it is a member of."`
}

// Funcs returns functions that exist only where psql does. Formulas go by that to learn whether
// the client is installed.
func Funcs() []*funcs.Func {
	if proc.Which("psql") == "" {
		return nil
	}
	exists := func(table, column string) func(*funcs.Call, nameArgs) (any, error) {
		return func(c *funcs.Call, a nameArgs) (any, error) {
			found, err := a.has(c, table, column, a.Name)
			return found, logged(c, err)
		}
	}
	return []*funcs.Func{
		funcs.Define("postgres.psql_query", "Return the rows of a query, each a dict of texts.", func(c *funcs.Call, a queryArgs) (any, error) {
			rows, err := a.rows(c, a.Query)
			return rows, logged(c, err)
		}),
		funcs.Define("postgres.version", "Return the server's version.", func(c *funcs.Call, a connectionArgs) (any, error) {
			version, err := a.psql(c, "SHOW server_version")
			return version, logged(c, err)
		}),
		funcs.Define("postgres.db_exists", "Tell whether a database exists.", exists("pg_database", "datname")),
		funcs.Define("postgres.user_exists", "Tell whether a role exists.", exists("pg_roles", "rolname")),
		funcs.Define("postgres.user_create", "Create a role that can log in; return False if it exists.", createUser),
	}
}

// logged turns a failed look-up into an empty answer, as Salt does. Formulas ask
// while they render, before the state that starts the server has run.
func logged(c *funcs.Call, err error) error {
	if err != nil {
		c.Logger().Error("Cannot query PostgreSQL", "error", err)
	}
	return c.Ctx.Err()
}

// psql passes SQL and password where other users cannot see them.
func (a connectionArgs) psql(c *funcs.Call, sql string) (string, error) {
	option := func(key string) string {
		setting, _ := c.Invoke("config.option", []any{"postgres." + key}, nil) // it cannot fail
		if !value.Truthy(setting) {
			return ""
		}
		return value.Str(setting)
	}
	host := cmp.Or(a.Host, option("host"))
	if a.RunAs == "" && (host == "" || host[0] == '/') {
		a.RunAs = "postgres"
	}
	argv := strings.Fields("psql --no-psqlrc --no-password --quiet --no-align --tuples-only --single-transaction --set=ON_ERROR_STOP=1 --file=-")
	if regexp.MustCompile(`^(CREATE|DROP) DATABASE `).MatchString(sql) { // these cannot be part of a transaction
		argv = slices.DeleteFunc(argv, func(word string) bool { return word == "--single-transaction" })
	}
	env := value.MapOf("PGUSER", cmp.Or(a.User, option("user")), "PGHOST", host, "PGPORT", cmp.Or(a.Port, option("port")),
		"PGDATABASE", cmp.Or(a.Database, option("maintenance_db"), "postgres"), "PGPASSWORD", cmp.Or(a.Password, option("pass")), "PGDATESTYLE", "ISO,MDY")
	returned, err := c.Apart().Invoke("cmd.run_all", []any{value.From(argv)}, value.MapOf("python_shell", false, "cwd", "/", "stdin", sql,
		"stdin_raw_newlines", true, "runas", a.RunAs, "ignore_retcode", true, "timeout", psqlSeconds, "env", env))
	result, _ := returned.(*value.Map)
	if err == nil && value.Truthy(result.Get("retcode")) {
		err = fmt.Errorf("psql: %s", cmp.Or(result.Text("stderr"), result.Text("stdout")))
	}
	return result.Text("stdout"), err
}

func (a connectionArgs) rows(c *funcs.Call, query string) (rows []any, err error) {
	text, err := a.psql(c, "COPY ("+strings.TrimRight(query, "; \n")+") TO STDOUT WITH CSV HEADER")
	if err != nil {
		return nil, err
	}
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	for i := 1; i < len(records); i++ {
		row := &value.Map{}
		for column, name := range records[0] {
			row.Set(name, records[i][column])
		}
		rows = append(rows, row)
	}
	return rows, err
}

func (a connectionArgs) has(c *funcs.Call, table, column, name string) (bool, error) {
	found, err := a.psql(c, "SELECT 1 FROM pg_catalog."+table+" WHERE "+column+" = "+sqlText(name))
	return found != "", err
}

func createUser(c *funcs.Call, a createUserArgs) (any, error) {
	if exists, err := a.has(c, "pg_roles", "rolname", a.Name); exists || err != nil {
		return false, err
	}
	if a.Login == nil {
		a.Login = true
	}
	sql := fmt.Sprint("CREATE ROLE ", sqlName(a.Name), " CONNECTION LIMIT ", a.ConnLimit)
	sql += a.sql() + clause(" PASSWORD ", a.RolePassword, sqlText) + clause(" VALID UNTIL ", a.ValidUntil, sqlText)
	if groups := funcs.Words(a.Groups); len(groups) > 0 {
		sql += " IN ROLE " + sqlNames(groups)
	}
	_, err := a.psql(c, sql)
	return err == nil, err
}

func sqlName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func sqlText(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(text) + "'"
}

func sqlNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = sqlName(name)
	}
	return strings.Join(quoted, ", ")
}

// clause is nothing if its setting is empty.
func clause(start, setting string, quote func(string) string) string {
	if setting == "" {
		return ""
	}
	return start + quote(setting)
}
