package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/brinemesh/brine/netdevice/driver"
)

// hostKeyOrder is OpenSSH's, so that a fingerprint which ssh printed is the one that is checked.
var hostKeyOrder = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
	ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
}

// Dial logs in to a device, through its jump hosts. port applies unless the options have one.
func Dial(ctx context.Context, o driver.Options, port int) (*Conn, error) {
	hops := append(slices.Clone(o.Jump), o.Login)
	addresses, configs := make([]string, len(hops)), make([]*ssh.ClientConfig, len(hops))
	for i, hop := range hops {
		jump := i < len(o.Jump)
		if addresses[i] = hop.Address(port); jump {
			addresses[i] = hop.Address(22)
		}
		var err error
		if configs[i], err = clientConfig(o, hop, driver.HostKey{Address: addresses[i], Jump: jump}); err != nil {
			return nil, fmt.Errorf("log in to %s: %w", addresses[i], err)
		}
	}
	socket, err := (&net.Dialer{Timeout: o.Timeout}).DialContext(ctx, "tcp", addresses[0])
	if err != nil {
		return nil, fmt.Errorf("cannot connect: %w; check the host and the port, and that the relay can reach them", err)
	}
	c := &Conn{socket: socket, timeout: o.Timeout, done: make(chan struct{})}
	for i, address := range addresses {
		if err := c.Within(ctx, 0, func() error { return c.logIn(address, configs[i]) }); err != nil {
			c.Close()
			return nil, fmt.Errorf("log in to %s as %s: %w", address, configs[i].User, err)
		}
	}
	c.keepAlive(o.Keepalive)
	return c, nil
}

// logIn makes the next hop: over the socket, or through the hop before.
func (c *Conn) logIn(address string, config *ssh.ClientConfig) (err error) {
	carrier := c.socket
	if c.client != nil {
		if carrier, err = c.client.Dial("tcp", address); err != nil {
			return fmt.Errorf("the jump host cannot reach it: %w", err)
		}
	}
	conn, channels, requests, err := ssh.NewClientConn(carrier, address, config)
	var mismatch *ssh.AlgorithmNegotiationError
	var verdict keyError
	switch {
	case err == nil:
		c.client = ssh.NewClient(conn, channels, requests)
		return nil
	case errors.As(err, &verdict):
		return verdict.error
	case errors.As(err, &mismatch):
		return fmt.Errorf("%w; for an old device set optional_args:legacy_crypto", mismatch)
	case errors.Is(err, driver.ErrLogin), strings.Contains(err.Error(), "unable to authenticate"),
		strings.Contains(err.Error(), "unexpected message type 51"): // a refusal in place of a question
		return fmt.Errorf("%w: check the username and the password or key in its pillar", driver.ErrLogin)
	}
	return err
}

// keyError carries the verdict on a host key through the handshake's errors.
type keyError struct{ error }

func clientConfig(o driver.Options, l driver.Login, server driver.HostKey) (*ssh.ClientConfig, error) {
	if l.Username == "" {
		return nil, errors.New("its pillar has no username")
	}
	config := &ssh.ClientConfig{User: l.Username, HostKeyAlgorithms: hostKeyOrder}
	if o.LegacyCrypto {
		good, old := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
		config.KeyExchanges = slices.Concat(good.KeyExchanges, old.KeyExchanges)
		config.Ciphers = slices.Concat(good.Ciphers, old.Ciphers)
		config.MACs = slices.Concat(good.MACs, old.MACs)
	}
	want := l.HostKey
	if want != "" && !strings.HasPrefix(want, "SHA256:") {
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(want))
		if err != nil {
			return nil, errors.New(`host_key must be a public key ("ssh-ed25519 AAAA…") or a fingerprint ("SHA256:…")`)
		}
		want = ssh.FingerprintSHA256(key)
		if config.HostKeyAlgorithms = []string{key.Type()}; key.Type() == ssh.KeyAlgoRSA {
			config.HostKeyAlgorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
		}
	}
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		server.Fingerprint = ssh.FingerprintSHA256(key)
		if err := judge(server, want, o.CheckKey); err != nil {
			return keyError{err}
		}
		want = server.Fingerprint // a later key exchange must show the same key
		return nil
	}
	var err error
	config.Auth, err = authMethods(l)
	return config, err
}

func judge(server driver.HostKey, want string, check func(driver.HostKey) error) error {
	switch {
	case want == server.Fingerprint:
		return nil
	case want != "":
		return fmt.Errorf("the host key has changed: it is %s, and %s was expected; if the machine was replaced, give its new key where you gave the old", server.Fingerprint, want)
	case check == nil:
		return fmt.Errorf("the host key %s is unknown; set host_key", server.Fingerprint)
	}
	return check(server)
}

func authMethods(l driver.Login) ([]ssh.AuthMethod, error) {
	var methods []ssh.AuthMethod
	if l.PrivateKey != "" || l.KeyFile != "" {
		key, err := privateKey(l)
		if err != nil {
			return nil, err
		}
		methods = append(methods, ssh.PublicKeys(key))
	}
	if l.Password == "" {
		return methods, nil
	}
	// Whichever way the server asks, the password goes once: each refusal counts toward a lockout.
	sent := false
	once := func() (string, error) {
		if sent {
			return "", driver.ErrLogin
		}
		sent = true
		return l.Password, nil
	}
	interactive := func(_, _ string, questions []string, _ []bool) (answers []string, err error) {
		answers = make([]string, len(questions))
		for i := 0; i < len(answers) && err == nil; i++ {
			answers[i], err = once()
		}
		return answers, err
	}
	return append(methods, ssh.PasswordCallback(once), ssh.KeyboardInteractive(interactive)), nil
}

func privateKey(l driver.Login) (ssh.Signer, error) {
	pem := []byte(l.PrivateKey)
	if len(pem) == 0 {
		var err error
		if pem, err = readKeyFile(l.KeyFile); err != nil {
			return nil, fmt.Errorf("read key_file on the relay: %w", err)
		}
	}
	key, err := ssh.ParsePrivateKey(pem)
	if locked := new(ssh.PassphraseMissingError); errors.As(err, &locked) {
		if l.Passphrase == "" {
			return nil, errors.New("the private key is encrypted; set passphrase")
		}
		key, err = ssh.ParsePrivateKeyWithPassphrase(pem, []byte(l.Passphrase))
	}
	if err != nil {
		return nil, fmt.Errorf("read the private key: %w", err)
	}
	return key, nil
}

func readKeyFile(path string) ([]byte, error) {
	const limit = 64 << 10
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a file of up to %d bytes", path, limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
