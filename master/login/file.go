package login

import (
	"cmp"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"github.com/brinemesh/brine/internal/digest"
	"github.com/brinemesh/brine/internal/smallfile"
	"github.com/brinemesh/brine/internal/value"
)

// checkFile is external_auth's back end "file", whose options begin with ^.
func checkFile(options *value.Map, user, password string) error {
	text, err := smallfile.Read(options.Text("^filename"))
	if err != nil {
		return err
	}
	field := func(option string, fallback int) int {
		n, _ := strconv.Atoi(value.Str(options.Get(option))) // an absent one is 0
		return cmp.Or(max(n, 0), fallback) - 1
	}
	nameAt, passwordAt := field("^username_field", 1), field("^password_field", 2)
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(strings.TrimSpace(line), cmp.Or(options.Text("^field_separator"), ":"))
		if len(fields) <= max(nameAt, passwordAt) || fields[nameAt] != user {
			continue
		}
		if options.Text("^filetype") == "htpasswd" {
			return checkHtpasswd(fields[passwordAt], password)
		}
		return checkDigest(cmp.Or(options.Text("^hashtype"), "plaintext"), fields[passwordAt], password)
	}
	return errWrong
}

func checkDigest(kind, stored, password string) error {
	if kind == "plaintext" {
		return compare(password, stored)
	}
	sum, err := digest.Hex(kind, strings.NewReader(password))
	if err != nil {
		return fmt.Errorf("^hashtype: %w", err)
	}
	return compare(sum, stored)
}

func checkHtpasswd(stored, password string) error {
	if encoded, ok := strings.CutPrefix(stored, "{SHA}"); ok {
		sum := sha1.Sum([]byte(password))
		return compare(base64.StdEncoding.EncodeToString(sum[:]), encoded)
	}
	if !strings.HasPrefix(stored, "$2") {
		return errors.New("of htpasswd's hashes, Brine reads bcrypt and SHA-1: set the password again with `htpasswd -B`")
	}
	if bcrypt.CompareHashAndPassword([]byte(stored), []byte(password)) != nil {
		return errWrong
	}
	return nil
}
