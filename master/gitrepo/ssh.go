package gitrepo

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const fingerprintPrefix = "SHA256:"

func (r Remote) signer() (signer ssh.Signer, err error) {
	if r.SSHPassphrase == "" {
		signer, err = ssh.ParsePrivateKey([]byte(r.SSHKey))
	} else {
		signer, err = ssh.ParsePrivateKeyWithPassphrase([]byte(r.SSHKey), []byte(r.SSHPassphrase))
	}
	if err != nil {
		return nil, fmt.Errorf("ssh_key cannot be read: %w; give the text of a private key, and ssh_passphrase if it has one", err)
	}
	return signer, nil
}

func (r Remote) dialSSH(ctx context.Context, at *transport.Endpoint) (session, error) {
	if r.SSHKey == "" {
		return nil, errors.New("SSH needs a key: set ssh_key")
	}
	signer, err := r.signer()
	if err != nil {
		return nil, err
	}
	address := addressOf(at, 22)
	config := &ssh.ClientConfig{User: cmp.Or(at.User, r.Username, "git"), Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}}
	if err := r.checkHostKey(config, address); err != nil {
		return nil, err
	}
	s, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	conn, channels, requests, err := ssh.NewClientConn(s.conn, address, config)
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		return s, fmt.Errorf("the server refused the key %s for the user %s: check ssh_key", ssh.FingerprintSHA256(signer.PublicKey()), config.User)
	} else if err != nil {
		return s, err
	}
	return s, s.start(ssh.NewClient(conn, channels, requests), at.Path)
}

func (s *stream) start(client *ssh.Client, repository string) error {
	command, err := client.NewSession()
	if err != nil {
		return err
	}
	// These three fail only once the command has started.
	s.in, _ = command.StdinPipe()
	s.out, _ = command.StdoutPipe()
	stderr, _ := command.StderrPipe()
	s.lastWords = func() string {
		words, _ := io.ReadAll(io.LimitReader(stderr, 300))
		return strings.Join(strings.Fields(string(words)), " ")
	}
	if strings.HasPrefix(repository, "/~") {
		repository = repository[1:]
	}
	return command.Start(transport.UploadPackServiceName + " '" + strings.ReplaceAll(repository, "'", `'\''`) + "'")
}

// pin is a key that the server may have. Its kind is "" if only the fingerprint is known.
type pin struct{ fingerprint, kind string }

func parsePins(entries []string) (pins []pin, _ error) {
	for line := range strings.Lines(strings.Join(entries, "\n")) {
		line = strings.TrimSpace(line)
		// This parser takes the host of a known_hosts line for options.
		switch key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, fingerprintPrefix):
			pins = append(pins, pin{fingerprint: line})
		case err != nil:
			return nil, fmt.Errorf("host_keys: %.80q is neither a line of ssh-keyscan nor a %s fingerprint", line, fingerprintPrefix)
		default:
			pins = append(pins, pin{ssh.FingerprintSHA256(key), key.Type()})
		}
	}
	return pins, nil
}

// SSHDir is the folder with this user's keys and known_hosts. A service may have no HOME.
func SSHDir() string {
	home, err := os.UserHomeDir()
	if current, unknown := user.Current(); err != nil && unknown == nil {
		home = current.HomeDir
	}
	return filepath.Join("/", home, ".ssh")
}

// knownPins looks an address up in OpenSSH's files.
func knownPins(address string) (pins []pin) {
	// A key that no host has makes the error list those that this one has.
	nobody, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	for _, file := range []string{filepath.Join(SSHDir(), "known_hosts"), "/etc/ssh/ssh_known_hosts"} {
		check, err := knownhosts.New(file)
		if err != nil {
			continue
		}
		if known, ok := errors.AsType[*knownhosts.KeyError](check(address, &net.TCPAddr{}, nobody)); ok {
			for _, want := range known.Want {
				pins = append(pins, pin{ssh.FingerprintSHA256(want.Key), want.Key.Type()})
			}
		}
	}
	return pins
}

// checkHostKey has config accept only the pinned keys, and ask for their kinds first.
func (r Remote) checkHostKey(config *ssh.ClientConfig, address string) error {
	pins, err := parsePins(r.HostKeys)
	if err != nil {
		return err
	} else if len(pins) == 0 {
		pins = knownPins(address)
	}
	for _, p := range pins {
		if p.kind == ssh.KeyAlgoRSA {
			config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else if p.kind != "" {
			config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, p.kind)
		}
	}
	config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		shown := ssh.FingerprintSHA256(key)
		switch {
		case slices.ContainsFunc(pins, func(p pin) bool { return p.fingerprint == shown }):
			return nil
		case len(pins) == 0:
			return fmt.Errorf("the host key %s is not known: if it is the server's, put it in host_keys or the master's known_hosts", shown)
		}
		return fmt.Errorf("the host key %s is not the one on record: find out why before you change host_keys or known_hosts", shown)
	}
	return nil
}
