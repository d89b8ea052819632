package pkgrepo

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/system/linefile"
	"github.com/brinemesh/brine/agentshim/system/pkg"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

const launchpad = "https://ppa.launchpadcontent.net/"

// aptRepo is the work on one of apt's sources.
type aptRepo struct {
	repoArgs
	c         *funcs.Call
	env       string
	want, old source // old.file is "" if there is none
}

func lookApt(c *funcs.Call, a repoArgs, env string) (repo, error) {
	if archive, ok := strings.CutPrefix(cmp.Or(a.PPA, a.Name), "ppa:"); ok {
		a.PPA = archive
	}
	r := aptRepo{repoArgs: a, c: c, env: env}
	all, err := readSources()
	if err = cmp.Or(r.readWish(), err); err != nil {
		return repo{}, err
	}
	found := repo{have: &value.Map{}, save: r.save}
	i := slices.IndexFunc(all, func(s source) bool { return s.covers(r.want) && !s.disabled })
	if i < 0 {
		i = slices.IndexFunc(all, func(s source) bool { return s.covers(r.want) })
	}
	if i < 0 {
		return found, nil
	}
	r.old = all[i]
	r.inherit()
	found = repo{have: r.old.describe(), want: r.want.describe(), save: r.save, remove: r.remove}
	found.want.Delete("file")
	found.want.Delete("enabled")
	keyring := r.want.option("signed-by")
	found.untidy = keyring != "" && r.hasKey() && !hostfs.Exists(keyring) ||
		a.CleanFile && slices.ContainsFunc(all, func(s source) bool { return s.file == a.File && !s.disabled && !s.covers(r.want) })
	return found, nil
}

func (r *aptRepo) readWish() error {
	line := strings.TrimSpace(r.Name)
	if r.PPA != "" {
		line = "deb " + launchpad + r.PPA + "/ubuntu " + r.c.Grains.Text("oscodename") + " main"
	}
	s, ok := parseLine(line)
	if !ok {
		return state.Failf("Name %s is not valid. This must be the complete repo entry as seen in the sources file", r.Name)
	}
	s.suites[0], s.disabled, s.file = cmp.Or(r.Dist, s.suites[0]), !r.enabled(), cmp.Or(r.File, mainList)
	if r.Comps != nil {
		s.comps = strings.Fields(strings.Join(funcs.Words(r.Comps), " "))
	}
	if r.Comments != nil {
		s.comment = strings.Join(value.StrEach(value.Listed(r.Comments)), " ")
	}
	s.setOption("arch", strings.ReplaceAll(strings.Join(funcs.Words(r.Architectures), ","), " ", ""))
	s.setOption("signed-by", cmp.Or(s.option("signed-by"), r.SignedBy))
	if hostcmd.IsTrue(r.Trusted) {
		s.setOption("trusted", "yes")
	}
	r.want = s
	return hostcmd.CheckLines(s.line())
}

// inherit keeps what the arguments leave open, or differ in only by order.
func (r *aptRepo) inherit() {
	same := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	if r.Comments == nil || isParagraphs(r.old.file) {
		r.want.comment = cmp.Or(r.old.comment, map[bool]string{false: r.want.comment}[isParagraphs(r.old.file)])
	}
	if same(r.want.comps, r.old.comps) {
		r.want.comps = r.old.comps
	}
	if same(r.want.options, r.old.options) || r.PPA != "" {
		r.want.options = r.old.options
	}
	if r.want.file = cmp.Or(r.File, r.old.file); isParagraphs(r.old.file) && r.want.file == r.old.file {
		r.want.types, r.want.uris, r.want.suites, r.want.text = r.old.types, r.old.uris, r.old.suites, r.old.text
	} else if r.PPA != "" {
		r.want.uris = r.old.uris
	}
}

// replaceOld puts lines in place of the source that was found.
func (r aptRepo) replaceOld(with []string) error {
	lines, err := linefile.Read(r.old.file)
	if err != nil || len(lines) < r.old.to || !slices.Equal(lines[r.old.from:r.old.to], r.old.text) {
		return cmp.Or(err, errors.New(r.old.file+" was changed meanwhile; try again"))
	}
	lines = slices.Replace(lines, r.old.from, r.old.to, with...)
	if r.old.file != mainList && parseSources(r.old.file, lines) == nil {
		return hostfs.Remove(r.old.file)
	}
	return linefile.Write(r.old.file, lines)
}

func (r aptRepo) save() (err error) {
	if r.PPA != "" && r.old.file == "" {
		err = hostcmd.Do(r.c, "apt-add-repository", "-y", "ppa:"+r.PPA)
	} else if err = r.addKey(); err == nil {
		err = r.write()
	}
	return r.refreshAfter(err)
}

func (r aptRepo) refreshAfter(err error) error {
	if err != nil || !r.Refresh || r.RefreshDB == false {
		return err
	}
	return pkg.Refresh(r.c)
}

func (r aptRepo) write() error {
	clean := r.CleanFile && r.File != ""
	if r.old.file == r.want.file && !clean {
		return r.replaceOld(r.want.render())
	}
	lines, err := linefile.Read(r.want.file)
	if err != nil {
		return err
	} else if clean {
		lines = nil
	}
	lines = slices.Concat(lines, hostcmd.Flag(lines != nil && isParagraphs(r.want.file), ""), r.want.render())
	if err := linefile.Write(r.want.file, lines); err != nil || r.old.file == "" || r.old.file == r.want.file {
		return err
	}
	return r.replaceOld(r.remainder())
}

// remainder is what is left of the old source without the wanted one.
func (r aptRepo) remainder() []string {
	rest := r.old
	asked, _ := parseLine(strings.TrimSpace(r.Name))
	drop := func(all, unwanted []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(unwanted, s) })
	}
	if comps := drop(rest.comps, r.want.comps); len(comps) > 0 && len(r.want.comps) > 0 {
		rest.comps = comps
	} else if rest.suites = drop(rest.suites, asked.suites); len(r.old.suites) == 1 {
		return nil
	}
	return rest.render()
}

func (r aptRepo) remove() error {
	err := r.replaceOld(r.remainder())
	for _, id := range funcs.Words(r.KeyID) {
		if err = cmp.Or(err, hostcmd.CheckNames(id)); err == nil {
			err = hostcmd.Do(r.c, "apt-key", "del", id)
		}
	}
	return r.refreshAfter(err)
}

func (r aptRepo) hasKey() bool { return r.KeyURL != "" || r.KeyText != "" || r.KeyID != nil }

func (r aptRepo) addKey() error {
	if !r.hasKey() {
		return nil
	}
	keyring := r.want.option("signed-by")
	if keyring == "" && (!r.AptKey || proc.Which("apt-key") == "") {
		return errors.New("without apt-key, the name must say where the key goes, as in [signed-by=/etc/apt/keyrings/example.gpg]")
	}
	key, err := r.fetchKey()
	if err != nil {
		return err
	} else if keyring == "" {
		_, err := hostcmd.RunWith(r.c, proc.Command{Argv: []string{"apt-key", "add", "-"}, Stdin: key})
		return err
	}
	var content io.Reader = strings.NewReader(key)
	if block, err := armor.Decode(strings.NewReader(key)); err == nil && filepath.Ext(keyring) != ".asc" {
		binary, err := io.ReadAll(block.Body)
		if err != nil {
			return err
		}
		content = bytes.NewReader(binary)
	}
	if err := hostfs.MkdirAll(filepath.Dir(keyring), hostfs.Perms{Mode: "0755"}); err != nil {
		return err
	}
	return hostfs.Write(keyring, content, hostfs.Perms{Mode: "0644"})
}

func (r aptRepo) fetchKey() (string, error) {
	switch {
	case strings.HasPrefix(r.KeyURL, "http:") && !r.InsecureKey:
		return "", errors.New("key_url uses http, and allow_insecure_key is off")
	case r.KeyURL != "":
		path, err := hostcmd.Fetch(r.c, r.KeyURL, r.env)
		if err != nil {
			return "", err
		}
		return hostfs.Read(path)
	case r.KeyText != "":
		return r.KeyText, nil
	case r.KeyServer == "":
		return "", errors.New("both keyserver and keyid options required")
	}
	const receive = `export GNUPGHOME; GNUPGHOME=$(mktemp -d) || exit; trap 'gpgconf --kill all; rm -rf "$GNUPGHOME"' EXIT
server=$1; shift; gpg --batch --keyserver "$server" --recv-keys -- "$@" >&2 && gpg --armor --export`
	return hostcmd.Run(r.c, append([]string{"sh", "-c", receive, "sh", r.KeyServer}, funcs.Words(r.KeyID)...)...)
}

func listApt() (*value.Map, error) {
	all, err := readSources()
	byURI := &value.Map{}
	for _, s := range all {
		for _, uri := range s.uris {
			others, _ := value.Items(byURI.Get(uri))
			byURI.Set(uri, value.NewList(append(others, s.describe())...))
		}
	}
	return byURI, err
}
