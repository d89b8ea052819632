package postgres

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// maxIterations bounds the work that a stored hash may ask for.
const maxIterations = 1 << 20

type roleArgs struct {
	objectArgs
	rightsArgs
	RolePassword    string `arg:"password" help:"Its password, or a hash of it."`
	DefaultPassword string `arg:"default_password" help:"A password for a new role only."`
	RefreshPassword bool   `arg:"refresh_password" help:"Set the password even if it seems right."`
	Encrypted       any    `arg:"encrypted" help:"md5 or scram-sha-256; as the server is set up unless given."`
	ValidUntil      string `arg:"valid_until" help:"When the password expires."`
	Groups          any    `arg:"groups" help:"Roles that it is a member of."`
}

// matches reports whether a password is the one whose hash a server keeps.
func matches(role, password, stored string) bool {
	scram := regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):(.+)\$(.+):`).FindStringSubmatch(stored)
	if scram == nil || password == stored {
		return password == stored || stored == fmt.Sprintf("md5%x", md5.Sum([]byte(password+role)))
	}
	iterations, _ := strconv.Atoi(scram[1]) // a faulty hash matches nothing
	salt, _ := base64.StdEncoding.DecodeString(scram[2])
	salted, err := pbkdf2.Key(sha256.New, password, salt, min(iterations, maxIterations), sha256.Size)
	mac := hmac.New(sha256.New, salted)
	mac.Write([]byte("Client Key"))
	key := sha256.Sum256(mac.Sum(nil))
	return err == nil && base64.StdEncoding.EncodeToString(key[:]) == scram[3]
}

// statement creates or alters the role.
func (a roleArgs) statement(verb string, groups []string) string {
	method, _ := a.Encrypted.(string)
	sql := clause("SET password_encryption = ", method, sqlText) + "; " + verb + " ROLE " + sqlName(a.Name) + a.sql() +
		clause(" PASSWORD ", a.RolePassword, sqlText) + clause(" VALID UNTIL ", a.ValidUntil, sqlText)
	if len(groups) > 0 {
		sql += "; GRANT " + sqlNames(groups) + " TO " + sqlName(a.Name)
	}
	return sql
}

func planRole(kind string) func(*state.Call, roleArgs) (state.Plan, error) {
	return func(c *state.Call, a roleArgs) (state.Plan, error) {
		subject, the := kind+" "+a.Name, "The "+strings.ToLower(kind)+" "+a.Name
		table := map[bool]string{true: "pg_roles", false: "pg_authid"}[a.RolePassword == "" || a.RefreshPassword] // only a superuser sees hashes
		have, err := a.find(c, "SELECT *, TRUE"+clause(" AND rolvaliduntil = ", a.ValidUntil, sqlText)+" AS until, "+
			"array_to_string(ARRAY(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = r.oid), E'\\n') AS groups "+
			"FROM "+table+" r WHERE rolname = "+sqlText(a.Name))
		if have == nil {
			if a.Login == nil {
				a.Login = kind == "User"
			}
			if a.RolePassword == "" {
				a.RolePassword = a.DefaultPassword
			}
			return a.change(c, err, subject+" is set to be created", the+" has been created", "Present", a.statement("CREATE", funcs.Words(a.Groups)))
		}
		update := a.lacks(have)
		if update.Len() == 0 {
			return state.Settled("%s is already present", subject), err
		} else if !update.Has("password") {
			a.RolePassword = ""
		}
		plan, err := a.change(c, err, subject+" is set to be updated", the+" has been updated", update, a.statement("ALTER", value.Strings(update.Get("groups"))))
		plan.Changes = value.MapOf(a.Name, update)
		return plan, err
	}
}

func (a roleArgs) lacks(have *value.Map) *value.Map {
	update := &value.Map{}
	for _, r := range a.rights() {
		if r.given != nil && value.Truthy(r.given) != (have.Text(r.column) == "t") {
			update.Set(r.argument, r.given)
		}
	}
	if a.RolePassword != "" && (a.RefreshPassword || !matches(a.Name, a.RolePassword, have.Text("rolpassword"))) {
		update.Set("password", true)
	}
	if have.Text("until") != "t" {
		update.Set("valid_until", a.ValidUntil)
	}
	member := func(group string) bool { return slices.Contains(strings.Split(have.Text("groups"), "\n"), group) }
	if missing := slices.DeleteFunc(funcs.Words(a.Groups), member); len(missing) > 0 {
		update.Set("groups", value.From(missing))
	}
	return update
}
