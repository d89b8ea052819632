package saltcrypt

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
)

const (
	cipherKeySize = 24
	marker        = "pickle::" // opens every plaintext, though msgpack follows it
)

// ErrWrongKey reports a message that was sealed under another key, or altered.
var ErrWrongKey = errors.New("the message fails authentication")

// Key is a symmetric key: 24 bytes for AES-192, then 32 for HMAC-SHA256.
type Key [cipherKeySize + sha256.Size]byte

// NewKey returns a random key.
func NewKey() *Key {
	var k Key
	rand.Read(k[:])
	return &k
}

// ParseKey reads what [Key.Text] wrote.
func ParseKey(text []byte) (*Key, error) {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) != len(Key{}) {
		return nil, errors.New("the key is not 56 bytes in base64")
	}
	return (*Key)(raw), nil
}

// Text is Salt's "key string", the form in which RSA wraps a key.
func (k *Key) Text() []byte { return base64.StdEncoding.AppendEncode(nil, k[:]) }

// Seal encrypts and authenticates a message. A reply carries the nonce of its
// request; for anything else the nonce is "".
func (k *Key) Seal(nonce string, message []byte) []byte {
	size := len(marker) + len(nonce) + len(message)
	padding := aes.BlockSize - size%aes.BlockSize
	out := make([]byte, aes.BlockSize, aes.BlockSize+size+padding+sha256.Size)
	rand.Read(out)
	out = append(append(append(out, marker...), nonce...), message...)
	for range padding {
		out = append(out, byte(padding))
	}
	iv, body := out[:aes.BlockSize], out[aes.BlockSize:]
	cipher.NewCBCEncrypter(k.block(), iv).CryptBlocks(body, body)
	return k.appendMAC(out, out)
}

// Open returns the message that was sealed with this key and nonce.
func (k *Key) Open(nonce string, sealed []byte) ([]byte, error) {
	end := len(sealed) - sha256.Size
	if end < 2*aes.BlockSize || end%aes.BlockSize != 0 || !hmac.Equal(k.appendMAC(nil, sealed[:end]), sealed[end:]) {
		return nil, ErrWrongKey
	}
	plain := make([]byte, end-aes.BlockSize)
	cipher.NewCBCDecrypter(k.block(), sealed[:aes.BlockSize]).CryptBlocks(plain, sealed[aes.BlockSize:end])
	padding := int(plain[len(plain)-1])
	if padding == 0 || padding > aes.BlockSize {
		return nil, errors.New("the message has bad padding")
	}
	message, ok := bytes.CutPrefix(plain[:len(plain)-padding], []byte(marker+nonce))
	if !ok {
		return nil, errors.New("the message lacks its marker or nonce")
	}
	return message, nil
}

func (k *Key) block() cipher.Block {
	block, _ := aes.NewCipher(k[:cipherKeySize]) // fails only for other sizes
	return block
}

func (k *Key) appendMAC(to, data []byte) []byte {
	mac := hmac.New(sha256.New, k[cipherKeySize:])
	mac.Write(data)
	return mac.Sum(to)
}
