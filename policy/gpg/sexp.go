package gpg

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
)

var errKeyFile = errors.New("not a GnuPG key file")

// parseKeyFile returns the (NAME VALUE) pairs of an S-expression such as
// (private-key (rsa (n #00C1#) (e #010001#) ...)). A key with a passphrase
// lacks the secret ones.
func parseKeyFile(data []byte) (map[string][]byte, error) {
	text := string(data)
	if !strings.HasPrefix(text, "(") {
		text = keyField(text)
	}
	pairs := map[string][]byte{}
	var atoms []string // since the last parenthesis
	for depth := 0; ; {
		if text = strings.TrimLeft(text, " \t\r\n"); text == "" {
			return nil, errKeyFile
		}
		switch text[0] {
		case '(':
			depth++
		case ')':
			if depth--; depth <= 0 {
				return pairs, nil
			}
			record(pairs, atoms)
		default:
			atom, rest, err := readAtom(text)
			if err != nil {
				return nil, errKeyFile
			}
			atoms, text = append(atoms, atom), rest
			continue
		}
		atoms, text = nil, text[1:]
	}
}

// record notes a list of atoms. A key that was imported and not used since has
// its numbers in one list, (skey _ N _ E ...), where "_" means unprotected.
func record(pairs map[string][]byte, atoms []string) {
	if len(atoms) == 2 {
		pairs[atoms[0]] = []byte(atoms[1])
	}
	if len(atoms) == 0 || atoms[0] != "skey" {
		return
	}
	for i, name := range map[int]string{2: "qd", 4: "pgyx", 5: "pqgyx", 6: "nedpqu"}[(len(atoms)-1)/2] {
		if atoms[1+2*i] == "_" {
			pairs[string(name)] = []byte(atoms[2+2*i])
		}
	}
}

// keyField unfolds the "Key:" field of the format that GnuPG writes since 2.2.
func keyField(text string) string {
	_, text, _ = strings.Cut("\n"+text, "\nKey:")
	text, _, _ = strings.Cut(strings.ReplaceAll(text, "\n ", ""), "\n")
	return text
}

// readAtom reads #hex#, "quoted", LENGTH:bytes or a bare word.
func readAtom(text string) (atom, rest string, err error) {
	switch c := text[0]; {
	case c == '#':
		digits, rest, _ := strings.Cut(text[1:], "#")
		raw, err := hex.DecodeString(strings.Join(strings.Fields(digits), ""))
		return string(raw), rest, err
	case c == '"':
		return readQuoted(text[1:])
	case '0' <= c && c <= '9':
		digits, rest, _ := strings.Cut(text, ":")
		n, err := strconv.Atoi(digits)
		if err != nil || n > len(rest) {
			return "", "", errKeyFile
		}
		return rest[:n], rest[n:], nil
	}
	n := strings.IndexAny(text, " \t\r\n()")
	if n < 0 {
		return "", "", errKeyFile
	}
	return text[:n], text[n:], nil
}

func readQuoted(text string) (atom, rest string, err error) {
	var raw []byte
	for !strings.HasPrefix(text, `"`) {
		switch {
		case len(text) < 2:
			return "", "", errKeyFile
		case text[0] != '\\':
			raw, text = append(raw, text[0]), text[1:]
		case text[1] == '\'':
			raw, text = append(raw, '\''), text[2:]
		default:
			var r rune
			if r, _, text, err = strconv.UnquoteChar(text, '"'); err != nil {
				return "", "", err
			}
			raw = append(raw, byte(r))
		}
	}
	return string(raw), text[1:], nil
}
