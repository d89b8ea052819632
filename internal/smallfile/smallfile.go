// Package smallfile reads a key, a certificate or a list of passwords from a path
// that somebody has typed, and that may by mistake name a disk image or a device.
package smallfile

import (
	"fmt"
	"io"
	"os"
)

// MaxBytes is the size of the largest such file.
const MaxBytes = 4 << 20

// Read is [os.ReadFile] for a file of up to [MaxBytes].
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB: check that it is the right file", path, MaxBytes>>20)
	}
	return data, err
}
