package saltkey

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/internal/saltcrypt"
)

// The sizes of key that --gen-keys makes.
const minKeySize, maxKeySize = 2048, 8192

// generate writes a key pair. It needs no master, and replaces no file.
func (c *command) generate() error {
	if c.keySize < minKeySize || c.keySize > maxKeySize {
		return optparse.Usagef("option --keysize: choose from %d to %d bits", minKeySize, maxKeySize)
	}
	base := filepath.Join(c.keyDir, c.operand)
	for _, path := range []string{base + ".pem", base + ".pub"} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists; remove it or choose another name", path)
		}
	}
	private, public, err := saltcrypt.Generate(c.keySize)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.keyDir, 0o755); err != nil {
		return err
	}
	if err := create(base+".pem", private, 0o400); err != nil {
		return err
	}
	if err := create(base+".pub", public, 0o644); err != nil || c.quiet {
		return err
	}
	fingerprint, err := saltcrypt.Fingerprint(public, "sha256")
	fmt.Fprintf(c.stderr, "Wrote %s.pem and %[1]s.pub, whose fingerprint is %s\n", base, fingerprint)
	return err
}

func create(path, text string, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
