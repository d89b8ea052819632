package modules

import (
	"cmp"
	"encoding/csv"
	"fmt"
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

type postgresNameArgs struct {
	nameArgs
	connectionArgs
}

type createUserArgs struct {
	Name string `arg:"username,required" help:"Name of the new role."`
	connectionArgs
	CreateDB     any    `arg:"createdb,keyword" help:"Whether it may create databases."`
	CreateRoles  any    `arg:"createroles,keyword" help:"Whether it may create roles."`
	Inherit      any    `arg:"inherit,keyword" help:"Whether it has the rights of its groups."`
	Login        any    `arg:"login,keyword" help:"Whether it may log in; True unless given."`
	Superuser    any    `arg:"superuser,keyword" help:"Whether it is a superuser."`
	Replication  any    `arg:"replication,keyword" help:"Whether it may replicate."`
	ConnLimit    int    `arg:"connlimit,keyword" default:"-1" help:"How many connections it may have."`
	RolePassword string `arg:"rolepassword,keyword" help:"Its password, which the server hashes unless it is a hash."`
	ValidUntil   string `arg:"valid_until,keyword" help:"When the password expires."`
	Groups       any    `arg:"groups,keyword" help:"Roles that it is a member of."`
}

// postgresFuncs exist only where psql does. Formulas go by that to learn whether
// the client is installed.
func postgresFuncs() []*funcs.Func {
	if proc.Which("psql") == "" {
		return nil
	}
	exists := func(table, column string) func(*funcs.Call, postgresNameArgs) (any, error) {
		return func(c *funcs.Call, a postgresNameArgs) (any, error) {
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
	run := runArgs{
		Cmd: value.From(strings.Fields("psql --no-psqlrc --no-password --quiet --no-align --tuples-only --single-transaction --set=ON_ERROR_STOP=1 --file=-")),
		runOptions: runOptions{
			Cwd: "/", Stdin: sql, RawNewlines: true, RunAs: a.RunAs, Rstrip: true, IgnoreRetcode: true, Timeout: psqlSeconds,
			Env: value.MapOf("PGUSER", cmp.Or(a.User, option("user")), "PGHOST", host, "PGPORT", cmp.Or(a.Port, option("port")),
				"PGDATABASE", cmp.Or(a.Database, option("maintenance_db"), "postgres"), "PGPASSWORD", cmp.Or(a.Password, option("pass")), "PGDATESTYLE", "ISO,MDY"),
		},
	}
	command, err := run.command(c)
	if err != nil {
		return "", err
	}
	result, err := run.run(c, command)
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("psql: %s", cmp.Or(result.Stderr, result.Stdout))
	}
	return result.Stdout, err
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
	rights := value.MapOf("CREATEDB", a.CreateDB, "CREATEROLE", a.CreateRoles, "INHERIT", a.Inherit, "LOGIN", a.Login, "SUPERUSER", a.Superuser, "REPLICATION", a.Replication)
	for right, given := range rights.All() {
		if value.Truthy(given) {
			sql += " " + value.Str(right)
		} else if given != nil {
			sql += " NO" + value.Str(right)
		}
	}
	if a.RolePassword != "" {
		sql += " PASSWORD " + sqlText(a.RolePassword)
	}
	if a.ValidUntil != "" {
		sql += " VALID UNTIL " + sqlText(a.ValidUntil)
	}
	if groups := funcs.Words(a.Groups); len(groups) > 0 {
		sql += " IN ROLE " + strings.Join(each(groups, sqlName), ", ")
	}
	_, err := a.psql(c, sql)
	return err == nil, err
}

func sqlName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func sqlText(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(text) + "'"
}
