package postgres

import (
	"cmp"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// States returns the states of this package.
func States() []*state.Func {
	return []*state.Func{
		state.Define("postgres_user.present", "Create a role that can log in, or bring one into line.", planRole("User")),
		state.Define("postgres_group.present", "Create a role that cannot log in, or bring one into line.", planRole("Group")),
		state.Define("postgres_database.present", "Create a database.", planDatabase),
		state.Define("postgres_extension.present", "Add an extension to a database.", planExtension),
		state.Define("postgres_schema.present", "Create a schema.", planSchema),
		state.Define("postgres_privileges.present", "Grant privileges.", planPrivileges(true)),
		state.Define("postgres_privileges.absent", "Revoke privileges.", planPrivileges(false)),
		state.Define("postgres_user.absent", "Remove a role.", planAbsent("User", "ROLE", "pg_roles", "rolname")),
		state.Define("postgres_group.absent", "Remove a role.", planAbsent("Group", "ROLE", "pg_roles", "rolname")),
		state.Define("postgres_database.absent", "Remove a database.", planAbsent("Database", "DATABASE", "pg_database", "datname")),
		state.Define("postgres_extension.absent", "Remove an extension.", planAbsent("Extension", "EXTENSION", "pg_extension", "extname")),
	}
}

// objectArgs name something on a server.
type objectArgs struct {
	Name     string `arg:"name,required" help:"Its name."`
	RunAs    string `arg:"user" help:"User to run psql as; postgres for a local server."`
	Database string `arg:"maintenance_db" help:"Database to connect to."`
	User     string `arg:"db_user" help:"Role to connect as."`
	Password string `arg:"db_password" help:"Its password."`
	Host     string `arg:"db_host" help:"Server or socket folder."`
	Port     string `arg:"db_port" help:"Its port."`
}

func (a objectArgs) server() connectionArgs {
	return connectionArgs{User: a.User, Host: a.Host, Port: a.Port, Database: a.Database, Password: a.Password, RunAs: a.RunAs}
}

// find gives the first row of a query, or nil.
func (a objectArgs) find(c *state.Call, query string) (*value.Map, error) {
	rows, err := a.server().rows(c.Call, query)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0].(*value.Map), err
}

// change is the plan to run some SQL. If the server could not be asked, only a
// real run fails: in a preview, an earlier state may yet install or start it.
func (a objectArgs) change(c *state.Call, unasked error, preview, done string, outcome any, sql string) (state.Plan, error) {
	return state.Simple(preview, done, value.MapOf(a.Name, outcome), func() error {
		if unasked != nil {
			return unasked
		}
		_, err := a.server().psql(c.Call, sql)
		return err
	}), nil
}

func planAbsent(kind, word, table, column string) func(*state.Call, objectArgs) (state.Plan, error) {
	return func(c *state.Call, a objectArgs) (state.Plan, error) {
		exists, err := a.server().has(c.Call, table, column, a.Name)
		if !exists && err == nil {
			return state.Settled("%s %s is not present, so it cannot be removed", kind, a.Name), nil
		}
		return a.change(c, err, kind+" "+a.Name+" is set to be removed", kind+" "+a.Name+" has been removed", "Absent", "DROP "+word+" "+sqlName(a.Name))
	}
}

type databaseArgs struct {
	objectArgs
	Owner      string `arg:"owner" help:"Role that owns it."`
	Encoding   string `arg:"encoding" help:"Its encoding."`
	Collate    string `arg:"lc_collate" help:"Locale for its sorting."`
	CType      string `arg:"lc_ctype" help:"Locale for its classes of character."`
	Template   string `arg:"template" help:"Database to copy."`
	Tablespace string `arg:"tablespace" help:"Where to create it."`
}

func planDatabase(c *state.Call, a databaseArgs) (state.Plan, error) {
	have, err := a.find(c, "SELECT pg_get_userbyid(datdba) AS owner, pg_encoding_to_char(encoding) AS encoding, datcollate, datctype FROM pg_database WHERE datname = "+sqlText(a.Name))
	differs := func(key, want string) bool {
		return want != "" && !strings.EqualFold(strings.ReplaceAll(have.Text(key), "-", ""), strings.ReplaceAll(want, "-", ""))
	}
	switch {
	case have == nil:
		return a.change(c, err, "Database "+a.Name+" is set to be created", "The database "+a.Name+" has been created", "Present",
			"CREATE DATABASE "+sqlName(a.Name)+clause(" OWNER ", a.Owner, sqlName)+clause(" TEMPLATE ", a.Template, sqlName)+
				clause(" ENCODING ", a.Encoding, sqlText)+clause(" LC_COLLATE ", a.Collate, sqlText)+clause(" LC_CTYPE ", a.CType, sqlText)+
				clause(" TABLESPACE ", a.Tablespace, sqlName))
	case differs("encoding", a.Encoding) || differs("datcollate", a.Collate) || differs("datctype", a.CType):
		return state.Plan{}, state.Failf("Database %s has wrong parameters which couldn't be changed on fly.", a.Name)
	case a.Owner != "" && a.Owner != have.Text("owner"):
		return a.change(c, err, "Database "+a.Name+" exists, but parameters need to be changed", "Parameters for database "+a.Name+" have been changed",
			"Parameters changed", "ALTER DATABASE "+sqlName(a.Name)+" OWNER TO "+sqlName(a.Owner))
	}
	return state.Settled("Database %s is already present", a.Name), err
}

type extensionArgs struct {
	objectArgs
	Schema      string `arg:"schema" help:"Schema to put it in."`
	Version     string `arg:"ext_version" help:"Its version."`
	IfNotExists any    `arg:"if_not_exists" help:"Makes no difference: an extension that is there is kept."`
}

func planExtension(c *state.Call, a extensionArgs) (state.Plan, error) {
	have, err := a.find(c, "SELECT extversion, nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = "+sqlText(a.Name))
	if have == nil {
		return a.change(c, err, "Extension "+a.Name+" is set to be installed", "The extension "+a.Name+" has been installed", "Installed",
			"CREATE EXTENSION "+sqlName(a.Name)+clause(" SCHEMA ", a.Schema, sqlName)+clause(" VERSION ", a.Version, sqlText))
	}
	sql := ""
	if a.Version != have.Text("extversion") {
		sql = clause("ALTER EXTENSION "+sqlName(a.Name)+" UPDATE TO ", a.Version, sqlText)
	}
	if a.Schema != have.Text("nspname") {
		sql += clause("; ALTER EXTENSION "+sqlName(a.Name)+" SET SCHEMA ", a.Schema, sqlName)
	}
	if sql == "" {
		return state.Settled("Extension %s is already present", a.Name), err
	}
	return a.change(c, err, "Extension "+a.Name+" is set to be upgraded", "The extension "+a.Name+" has been upgraded", "Upgraded", sql)
}

type schemaArgs struct {
	objectArgs
	In    string `arg:"dbname,required" help:"Its database."`
	Owner string `arg:"owner" help:"Role that owns it, when it is created."`
}

func planSchema(c *state.Call, a schemaArgs) (state.Plan, error) {
	a.Database = cmp.Or(a.In, a.Database)
	exists, err := a.server().has(c.Call, "pg_namespace", "nspname", a.Name)
	if exists {
		return state.Settled("Schema %s already exists in database %s", a.Name, a.In), err
	}
	return a.change(c, err, "Schema "+a.Name+" is set to be created in database "+a.In+".", "Schema "+a.Name+" has been created in database "+a.In,
		"Present", "CREATE SCHEMA "+sqlName(a.Name)+clause(" AUTHORIZATION ", a.Owner, sqlName))
}
