package setting

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

type localeArgs struct {
	Locale string `arg:"locale,required" help:"A locale, such as en_GB.UTF-8."`
}

type localeStateArgs struct {
	Name string `arg:"name,required" help:"A locale, such as en_GB.UTF-8."`
}

func localeFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("locale.list_avail", "List the generated locales.", func(c *funcs.Call, _ funcs.None) (any, error) { return locales(c) }),
		funcs.Define("locale.avail", "Tell whether a locale is generated.", func(c *funcs.Call, a localeArgs) (any, error) { return hasLocale(c, a.Locale) }),
		funcs.Define("locale.get_locale", "Return the system's locale.", func(c *funcs.Call, _ funcs.None) (any, error) { return systemLocale(c) }),
		funcs.Define("locale.set_locale", "Set the system's locale.", func(c *funcs.Call, a localeArgs) (any, error) { return true, setLocale(c, a.Locale) }),
		funcs.Define("locale.gen_locale", "Generate a locale.", func(c *funcs.Call, a localeArgs) (any, error) { return true, generate(c, a.Locale) }),
	}
}

func locales(c *funcs.Call) ([]string, error) {
	out, err := hostcmd.Run(c, "locale", "-a")
	return linefile.Split(out), err
}

// sameLocale passes over the spelling of the character set, and a word after the name.
func sameLocale(name string) func(string) bool {
	plain := func(s string) string {
		s, _, _ = strings.Cut(s, " ")
		return strings.ToLower(strings.ReplaceAll(s, "-", ""))
	}
	return func(other string) bool { return plain(other) == plain(name) }
}

func hasLocale(c *funcs.Call, name string) (bool, error) {
	all, err := locales(c)
	return slices.ContainsFunc(all, sameLocale(name)), err
}

func generate(c *funcs.Call, name string) error {
	const wanted = "/etc/locale.gen"
	parts := regexp.MustCompile(`^(\w+)(?:\.([\w-]+))?(@\w+)?(?: [\w-]+)?$`).FindStringSubmatch(name)
	supported, err := linefile.Read("/usr/share/i18n/SUPPORTED")
	i := slices.IndexFunc(supported, sameLocale(name))
	switch {
	case err != nil:
		return err
	case parts == nil || i < 0 && supported != nil:
		return state.Failf("Failed to generate locale %s", name)
	case i < 0 || !hostfs.Exists(wanted):
		return hostcmd.Do(c, slices.Concat([]string{"localedef", "-i", parts[1] + parts[3]}, hostcmd.Option("-f", parts[2]), strings.Fields(name)[:1])...)
	}
	if err := linefile.Set(wanted, func(line string) bool { return strings.Trim(line, "# \t") == supported[i] }, supported[i]); err != nil {
		return err
	}
	return hostcmd.Do(c, "locale-gen")
}

func localeFile(c *funcs.Call) string {
	if c.Grains.Text("os_family") == "Debian" {
		return "/etc/default/locale"
	}
	return "/etc/locale.conf"
}

func isLang(line string) bool { return strings.HasPrefix(line, "LANG=") }

func systemLocale(c *funcs.Call) (string, error) {
	lines, err := linefile.Read(localeFile(c))
	if i := slices.IndexFunc(lines, isLang); i >= 0 {
		return strings.Trim(lines[i][len("LANG="):], `"' `), nil
	}
	return "", err
}

// setLocale writes a file that shells read, so the name must be a plain word.
func setLocale(c *funcs.Call, name string) error {
	if !regexp.MustCompile(`^[\w.@-]+$`).MatchString(name) {
		return fmt.Errorf("%q is not the name of a locale, such as en_GB.UTF-8", name)
	}
	return linefile.Set(localeFile(c), isLang, `LANG="`+name+`"`)
}

func planLocale(c *state.Call, a localeStateArgs) (state.Plan, error) {
	if present, err := hasLocale(c.Call, a.Name); present || err != nil {
		return state.Settled("Locale %s is already present", a.Name), err
	}
	return state.Simple("Locale "+a.Name+" needs to be generated", "Generated locale "+a.Name, value.MapOf("locale", a.Name),
		func() error { return generate(c.Call, a.Name) }), nil
}

func planSystemLocale(c *state.Call, a localeStateArgs) (state.Plan, error) {
	if own, err := systemLocale(c.Call); own == a.Name || err != nil {
		return state.Settled("System locale %s already set", a.Name), err
	}
	return state.Simple("System locale "+a.Name+" needs to be set", "Set system locale "+a.Name, value.MapOf("locale", a.Name),
		func() error { return setLocale(c.Call, a.Name) }), nil
}
