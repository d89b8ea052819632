package pkgrepo

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/internal/value"
)

const (
	dnfRepos = "/etc/yum.repos.d"
	// dnfSettings are the keys of a .repo file.
	dnfSettings = `baseurl mirrorlist metalink gpgkey gpgcheck repo_gpgcheck gpgautoimport localpkg_gpgcheck priority cost type
		exclude excludepkgs includepkgs enabled_metadata enablegroups failovermethod fastestmirror countme deltarpm
		metadata_expire module_hotfixes skip_if_unavailable keepcache mediaid protect ip_resolve timeout retries
		bandwidth throttle minrate max_parallel_downloads user_agent username password proxy proxy_username
		proxy_password proxy_auth_method sslverify sslcacert sslclientcert sslclientkey`
)

// section is one repository in a .repo file.
type section struct {
	id, file string
	from, to int // its lines in the file
	settings *value.Map
	comments []string
}

func parseSections(file string, lines []string) (all []section) {
	key := ""
	for i, raw := range lines {
		line := strings.TrimSpace(raw)
		if strings.HasPrefix(raw, "[") && strings.HasSuffix(line, "]") {
			all = append(all, section{id: line[1 : len(line)-1], file: file, from: i, to: i + 1, settings: &value.Map{}})
			continue
		} else if all == nil || line == "" {
			continue
		}
		s := &all[len(all)-1]
		name, setting, _ := strings.Cut(line, "=")
		switch s.to = i + 1; {
		case line[0] == '#' || line[0] == ';':
			s.comments = append(s.comments, strings.TrimLeft(line, "#; "))
		case raw[0] == ' ' || raw[0] == '\t':
			s.settings.Set(key, s.settings.Text(key)+"\n"+line)
		default:
			key = strings.TrimSpace(name)
			s.settings.Set(key, strings.TrimSpace(setting))
		}
	}
	return all
}

func readSections() (all []section, err error) {
	files, _ := filepath.Glob(dnfRepos + "/*.repo") // the pattern is valid
	for _, file := range files {
		lines, err := linefile.Read(file)
		if err != nil {
			return nil, err
		}
		all = append(all, parseSections(file, lines)...)
	}
	return all, nil
}

func (s section) describe() *value.Map {
	described := s.settings.Clone()
	if s.comments != nil {
		described.Set("comments", value.From(s.comments))
	}
	described.Set("file", s.file)
	return described
}

// replace puts lines in the section's place.
func (s section) replace(with []string) error {
	lines, err := linefile.Read(s.file)
	if err != nil || len(lines) < s.to {
		return cmp.Or(err, errors.New(s.file+" was changed meanwhile; try again"))
	}
	if lines = slices.Replace(lines, s.from, s.to, with...); parseSections(s.file, lines) == nil {
		return hostfs.Remove(s.file)
	}
	return linefile.Write(s.file, lines)
}

func (s section) save(want *value.Map) error {
	settings := s.settings.Clone()
	links := []string{"baseurl", "mirrorlist", "metalink"}
	if slices.ContainsFunc(links, func(key string) bool { return want.Get(key) != nil }) {
		for _, key := range links {
			if !want.Has(key) {
				settings.Delete(key)
			}
		}
	}
	settings.Update(want)
	if comments, given := settings.Delete("comments"); given {
		s.comments = value.Strings(comments)
	}
	if !slices.ContainsFunc(links, func(key string) bool { return settings.Get(key) != nil }) {
		return errors.New("a repository needs one of baseurl, mirrorlist and metalink")
	}
	lines := []string{"[" + s.id + "]"}
	for key, setting := range settings.All() {
		if setting != nil {
			lines = append(lines, value.Str(key)+"="+strings.ReplaceAll(value.Str(setting), "\n", "\n "))
		}
	}
	for _, comment := range s.comments {
		lines = append(lines, "# "+strings.ReplaceAll(comment, "\n", "\n# "))
	}
	return s.replace(lines)
}

// settingText spells a setting for the file. None and "" remove it.
func settingText(v any) any {
	if on, isSwitch := v.(bool); isSwitch {
		return map[bool]string{true: "1", false: "0"}[on]
	} else if v == nil || v == "" {
		return nil
	}
	return strings.TrimSpace(strings.Join(value.StrEach(value.Listed(v)), "\n"))
}

func lookDNF(a repoArgs) (repo, error) {
	if strings.ContainsAny(a.Name, "/[] ") {
		return repo{}, errors.New("the id of a repository must not hold a slash, a bracket or a space")
	}
	all, err := readSections()
	s := section{id: a.Name, file: filepath.Join(dnfRepos, a.Name+".repo")}
	r := repo{have: &value.Map{}, want: &value.Map{}}
	if i := slices.IndexFunc(all, func(s section) bool { return s.id == a.Name }); i >= 0 {
		s = all[i]
		r.have = s.describe()
	}
	for key, setting := range a.Settings.All() {
		r.want.Set(key, settingText(setting))
	}
	r.want.Set("name", cmp.Or(a.HumanName, a.Name))
	if r.have.Len() == 0 || a.enabled() != (!r.have.Has("enabled") || hostcmd.IsTrue(r.have.Get("enabled"))) {
		r.want.Set("enabled", settingText(a.enabled()))
	}
	if a.Comments != nil {
		var comments []string
		for _, comment := range value.Listed(a.Comments) {
			comments = append(comments, strings.TrimLeft(value.Str(comment), "# "))
		}
		r.want.Set("comments", value.From(comments))
	}
	r.save, r.remove = func() error { return s.save(r.want) }, func() error { return s.replace(nil) }
	return r, err
}

func listDNF() (*value.Map, error) {
	all, err := readSections()
	byID := &value.Map{}
	for _, s := range all {
		byID.Set(s.id, s.describe())
	}
	return byID, err
}
