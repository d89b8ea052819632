package gpg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// addAgentKeys reads GnuPG 2's key store. Its files hold bare numbers; the
// OpenPGP identity of each key comes from the public keyring.
func (k *Keyring) addAgentKeys(home fs.FS) error {
	names, err := fs.Glob(home, "private-keys-v1.d/*.key")
	if err != nil || len(names) == 0 {
		return err
	}
	public, err := publicKeys(home)
	if err != nil {
		return err
	}
	for _, name := range names {
		data, err := readFile(home, name)
		if err != nil {
			return err
		}
		numbers, err := parseKeyFile(data)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		secrets := secretPackets(numbers, public)
		if len(secrets) == 0 {
			k.unusable++
		}
		for _, p := range secrets {
			k.add(p)
		}
	}
	return nil
}

func publicKeys(home fs.FS) ([]*packet.OpaquePacket, error) {
	ring, err := readFile(home, "pubring.gpg")
	if err != nil {
		return nil, err
	}
	box, err := readFile(home, "pubring.kbx")
	if err != nil {
		return nil, err
	}
	boxed, err := keyboxPackets(box)
	if err != nil {
		return nil, err
	}
	return readPackets(append(ring, boxed...), tagPublicKey, tagPublicSubkey)
}

// keyboxPackets joins the OpenPGP data of a keybox, which is a series of blobs:
// length (4 bytes), type, version, flags (2), the data's offset (4) and size (4).
func keyboxPackets(box []byte) ([]byte, error) {
	const header, typeOpenPGP = 16, 2
	damaged := errors.New("pubring.kbx is damaged")
	var packets []byte
	for len(box) >= header {
		field := func(at int) uint64 { return uint64(binary.BigEndian.Uint32(box[at:])) }
		length, offset, size := field(0), field(8), field(12)
		if length < header || length > uint64(len(box)) {
			return nil, damaged
		}
		if box[4] == typeOpenPGP {
			if offset+size > length {
				return nil, damaged
			}
			packets = append(packets, box[offset:offset+size]...)
		}
		box = box[length:]
	}
	return packets, nil
}

// secretPackets completes the public packets that belong to a key's numbers.
func secretPackets(numbers map[string][]byte, public []*packet.OpaquePacket) []*packet.OpaquePacket {
	shown, hidden := "q", []string{"d"} // elliptic curves
	if numbers["n"] != nil {
		shown, hidden = "n", []string{"d", "p", "q", "u"} // RSA
	} else if numbers["y"] != nil {
		shown, hidden = "y", []string{"x"} // ElGamal and DSA
	}
	var secret []byte
	for _, name := range hidden {
		if numbers[name] == nil {
			return nil
		}
		secret = append(secret, mpi(numbers[name])...)
	}
	var sum uint16
	for _, b := range secret {
		sum += uint16(b)
	}
	const unprotected = 0
	tail := binary.BigEndian.AppendUint16(append([]byte{unprotected}, secret...), sum)

	var packets []*packet.OpaquePacket
	for _, p := range public {
		if numbers[shown] != nil && bytes.Contains(p.Contents, mpi(numbers[shown])) {
			packets = append(packets, &packet.OpaquePacket{Tag: tagSecretSubkey, Contents: slices.Concat(p.Contents, tail)})
		}
	}
	return packets
}

// mpi writes a number as OpenPGP does: its length in bits, then its bytes.
func mpi(number []byte) []byte {
	n := new(big.Int).SetBytes(number)
	return append(binary.BigEndian.AppendUint16(nil, uint16(n.BitLen())), n.Bytes()...)
}
