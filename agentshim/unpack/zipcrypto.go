package unpack

import (
	"archive/zip"
	"compress/flate"
	"errors"
	"hash/crc32"
	"io"
)

// decrypt opens a member under zip's traditional cipher, the only one that Salt reads.
func decrypt(file *zip.File, password string) (io.Reader, error) {
	if password == "" {
		return nil, errors.New("the archive is password-protected, but no password was specified")
	}
	raw, err := file.OpenRaw()
	if err != nil {
		return nil, err
	}
	plain := &cipher{raw, [3]uint32{0x12345678, 0x23456789, 0x34567890}}
	for _, b := range []byte(password) {
		plain.mix(b)
	}
	var header [12]byte
	_, err = io.ReadFull(plain, header[:])
	checks := header[11] == byte(file.CRC32>>24) || header[11] == byte(file.ModifiedTime>>8)
	switch {
	case file.Method != zip.Store && file.Method != zip.Deflate:
		return nil, errors.New("the archive's encryption or compression is not supported; only the traditional cipher is")
	case err != nil || !checks:
		return nil, errors.New("the password is wrong")
	case file.Method == zip.Deflate:
		return &checked{io.LimitReader(flate.NewReader(plain), int64(file.UncompressedSize64)), 0, file.CRC32}, nil
	}
	return &checked{plain, 0, file.CRC32}, nil
}

type cipher struct {
	r    io.Reader
	keys [3]uint32
}

func (c *cipher) mix(b byte) {
	step := func(crc uint32, b byte) uint32 { return crc32.IEEETable[byte(crc)^b] ^ crc>>8 }
	c.keys[0] = step(c.keys[0], b)
	c.keys[1] = (c.keys[1]+c.keys[0]&0xff)*134775813 + 1
	c.keys[2] = step(c.keys[2], byte(c.keys[1]>>24))
}

func (c *cipher) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	for i := range n {
		k := c.keys[2] | 2
		p[i] ^= byte(k * (k ^ 1) >> 8)
		c.mix(p[i])
	}
	return n, err
}

// checked ends in an error unless what it has read has a checksum.
type checked struct {
	r         io.Reader
	sum, want uint32
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.sum = crc32.Update(c.sum, crc32.IEEETable, p[:n]); errors.Is(err, io.EOF) && c.sum != c.want {
		err = errors.New("the password is wrong, or the archive is damaged")
	}
	return n, err
}
