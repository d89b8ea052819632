package account

import (
	"errors"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/shacrypt"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// ageing is a number in /etc/shadow: its name as an argument and in shadow.info, and chage's option.
type ageing struct{ argument, key, option string }

// ageings are in the order of the file.
var ageings = [...]ageing{
	{"date", "lstchg", "-d"}, {"mindays", "min", "-m"}, {"maxdays", "max", "-M"},
	{"warndays", "warn", "-W"}, {"inactdays", "inact", "-I"}, {"expire", "expire", "-E"},
}

// shadowOf is shadow.info. All its values are "" for an unknown user.
func shadowOf(name string) *value.Map {
	file, _ := hostfs.Read("/etc/shadow") // as in Salt, a file that cannot be read knows no one
	entry := value.MapOf("name", "", "passwd", "")
	for _, field := range ageings {
		entry.Set(field.key, "")
	}
	for line := range strings.Lines(file) {
		if fields := strings.Split(line, ":"); fields[0] == name && len(fields) >= 2+len(ageings) {
			entry.Update(value.MapOf("name", name, "passwd", fields[1]))
			for i, field := range ageings {
				n, err := strconv.ParseInt(fields[2+i], 10, 64)
				if err != nil {
					n = -1
				}
				entry.Set(field.key, n)
			}
		}
	}
	return entry
}

// setPassword passes the hash on standard input, where other users cannot see it.
func setPassword(c *funcs.Call, name, hash string) error {
	if strings.ContainsAny(name+hash, ":\n\r\x00") {
		return errors.New("a password's hash must not hold a colon or a line's end; to have a password hashed, set hash_password")
	}
	_, err := hostcmd.RunWith(c, proc.Command{Argv: []string{"chpasswd", "-e"}, Stdin: name + ":" + hash + "\n"})
	return err
}

type passwordArgs struct {
	nameArgs
	Password   string `arg:"password,required" help:"The hash, as in /etc/shadow."`
	UseUsermod bool   `arg:"use_usermod" help:"Makes no difference: chpasswd is used."`
}

type hashArgs struct {
	Password  string `arg:"password,required" help:"The password."`
	Salt      string `arg:"crypt_salt" help:"The salt; random unless given."`
	Algorithm string `arg:"algorithm" default:"sha512" help:"sha512 or sha256."`
}

// settingArgs lets a family of functions name their second argument each in its own way.
type settingArgs struct {
	nameArgs
	Setting any        `arg:"value" help:"The new value. It may also be named as the function's name ends."`
	Named   *value.Map `arg:"kwargs,kwargs" help:"The new value, by its own name."`
}

func (a settingArgs) get(argument string) (string, error) {
	if setting, named := a.Named.Delete(argument); named {
		a.Setting = setting
	}
	if a.Setting == nil || a.Named.Len() > 0 {
		return "", errors.New("it takes the arguments name and " + argument + ", and no others")
	}
	return value.Text(a.Setting), nil
}

func shadowFuncs() []*funcs.Func {
	passwd := func(name, doc, option string) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a nameArgs) (any, error) {
			return hostcmd.Outcome(c, run(c, a.Name, "passwd", option))
		})
	}
	all := []*funcs.Func{
		funcs.Define("shadow.info", "Return a user's line of /etc/shadow.", func(_ *funcs.Call, a nameArgs) (any, error) { return shadowOf(a.Name), nil }),
		funcs.Define("shadow.default_hash", "Return the hash of a user who has no password.", func(*funcs.Call, funcs.None) (any, error) { return "!", nil }),
		funcs.Define("shadow.gen_password", "Hash a password.", func(_ *funcs.Call, a hashArgs) (any, error) {
			return shacrypt.Hash(a.Password, a.Salt, a.Algorithm)
		}),
		funcs.Define("shadow.set_password", "Set the hash of a user's password.", func(c *funcs.Call, a passwordArgs) (any, error) {
			return hostcmd.Outcome(c, setPassword(c, a.Name, a.Password))
		}),
		passwd("shadow.del_password", "Make a user's password empty.", "-d"),
		passwd("shadow.lock_password", "Lock a user's password.", "-l"),
		passwd("shadow.unlock_password", "Unlock a user's password.", "-u"),
	}
	for _, field := range ageings {
		all = append(all, funcs.Define("shadow.set_"+field.argument, "Do chage "+field.option+" for a user.", func(c *funcs.Call, a settingArgs) (any, error) {
			setting, err := a.get(field.argument)
			if err != nil {
				return nil, err
			}
			return hostcmd.Outcome(c, run(c, a.Name, "chage", field.option, setting))
		}))
	}
	return all
}
