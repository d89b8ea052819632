package source

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/digest"
	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/policy/funcs"
)

// Sum is a hash in lower-case hex. The zero Sum is none.
type Sum struct{ Kind, Hex string }

var kindByLength = map[int]string{32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}

// Sum hashes the content.
func (c Content) Sum(kind string) (Sum, error) {
	r, err := c.Open()
	if err != nil {
		return Sum{}, err
	}
	defer r.Close()
	hex, err := digest.Hex(kind, r)
	return Sum{kind, hex}, err
}

// Fits reports whether content can be read, and has this hash.
func (s Sum) Fits(content Content) bool {
	if s.Kind == "" {
		return false
	}
	actual, err := content.Sum(s.Kind)
	return err == nil && actual == s
}

// parseSum reads a hash, which may follow its type and an equals sign.
func parseSum(text string) (Sum, error) {
	kind, hex, typed := strings.Cut(text, "=")
	if !typed {
		hex = text
	}
	hex = strings.ToLower(strings.TrimSpace(hex))
	sum := Sum{kindByLength[len(hex)], hex}
	switch kind = strings.TrimSpace(kind); {
	case sum.Kind == "" || strings.Trim(hex, "0123456789abcdef") != "":
		return Sum{}, fmt.Errorf("the source_hash '%s' is neither a hash (md5, sha1, sha224, sha256, sha384 or sha512) nor the address of a list that holds one", Ref{URL: text})
	case typed && kind != sum.Kind:
		return Sum{}, fmt.Errorf("the source_hash is marked as %s, but has the length of %s; correct the type, or leave it out", kind, sum.Kind)
	}
	return sum, nil
}

// Expected is the hash that r gives for a source to be saved as dest, if any.
func (r Ref) Expected(c *funcs.Call, dest string) (Sum, error) {
	if r.Hash == "" {
		return Sum{}, nil
	}
	if !filepath.IsAbs(r.Hash) && !strings.Contains(r.Hash, "://") {
		return parseSum(r.Hash)
	}
	list := Ref{URL: r.Hash, Env: r.Env, Trust: Trust{VerifySSL: r.VerifySSL}}
	content, err := list.Fetch(c)
	if err != nil {
		return Sum{}, fmt.Errorf("the source_hash %s cannot be read: %w", list, err)
	}
	text, err := content.Read()
	if sum := findSum(text, r.HashName, dest, r.URL); sum.Kind != "" || err != nil {
		return sum, err
	}
	return parseSum(r.Hash)
}

// Pinned returns r with the hash that it expects, so that a list is read once.
func (r Ref) Pinned(c *funcs.Call, dest string) (Ref, Sum, error) {
	sum, err := r.Expected(c, dest)
	r.Hash = sum.Hex
	return r, sum, err
}

var hexWord = lazy.Regexp(`(?i)(?:^|[^a-z0-9])([a-f0-9]{32,128})(?:$|[^a-z0-9])`)

// findSum picks from a list the hash on the line of the first name that has one,
// and else the first hash of all.
func findSum(list, given, dest, address string) Sum {
	base := address
	if u, err := url.Parse(address); err == nil {
		base = cmp.Or(u.Path, u.Host)
	}
	names := [...][2]string{{given, given}, {dest, filepath.Base(dest)}, {address, path.Base(base)}}
	var found [len(names) + 1]Sum
	for line := range strings.Lines(list) {
		line = strings.TrimSpace(line)
		match := hexWord().FindStringSubmatch(line)
		if match == nil || kindByLength[len(match[1])] == "" {
			continue
		}
		sum := Sum{kindByLength[len(match[1])], strings.ToLower(match[1])}
		for i, name := range names {
			before, ends := strings.CutSuffix(line, name[1])
			if name[0] != "" && (ends && strings.TrimRight(before, " \t\\/*") != before || strings.Fields(line)[0] == name[0]) {
				found[i] = cmp.Or(found[i], sum)
			}
		}
		found[len(names)] = cmp.Or(found[len(names)], sum)
	}
	return cmp.Or(found[:]...)
}

// Unverifiable reports a download that nothing vouches for.
func (r Ref) Unverifiable() bool {
	return r.Where() == Web && r.Hash == "" && !r.SkipVerify && !r.UseETag
}

// Verify reports content that lacks the hash that is expected, if one is.
func (r Ref) Verify(content Content, expected Sum) error {
	if expected.Kind == "" {
		return nil
	}
	actual, err := content.Sum(expected.Kind)
	if err == nil && actual != expected {
		//nolint:staticcheck // Salt's words
		err = fmt.Errorf("Specified %s checksum for %s (%s) does not match actual checksum (%s)", expected.Kind, r, expected.Hex, actual.Hex)
	}
	return err
}

// Verified is [Ref.Fetch] and then [Ref.Verify], for a source to be saved as dest.
func (r Ref) Verified(c *funcs.Call, dest string) (Content, error) {
	if r.SkipVerify || r.Where() == Tree {
		r.Hash = ""
	}
	r, sum, err := r.Pinned(c, dest)
	if err != nil {
		return Content{}, err
	}
	content, err := r.Fetch(c)
	if err != nil {
		return content, err
	}
	return content, r.Verify(content, sum)
}
