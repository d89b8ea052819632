// Package snmp reads devices by SNMP v2c or v3, from the standard MIBs. It changes nothing.
// Start at [Driver].
package snmp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"

	"github.com/gosnmp/gosnmp"

	"github.com/brinemesh/brine/netdevice/driver"
)

// Driver is the snmp driver.
var Driver = driver.Driver{Name: "snmp", Type: (*session)(nil), Open: open}

// maxRows is the most rows that one table may have.
const maxRows = 200_000

var (
	authProtocols = map[string]gosnmp.SnmpV3AuthProtocol{
		"md5": gosnmp.MD5, "sha": gosnmp.SHA, "sha224": gosnmp.SHA224, "sha256": gosnmp.SHA256, "sha384": gosnmp.SHA384, "sha512": gosnmp.SHA512,
	}
	privProtocols = map[string]gosnmp.SnmpV3PrivProtocol{
		"des": gosnmp.DES, "aes": gosnmp.AES, "aes192": gosnmp.AES192, "aes256": gosnmp.AES256, "aes192c": gosnmp.AES192C, "aes256c": gosnmp.AES256C,
	}
)

type session struct {
	client *gosnmp.GoSNMP
	socket io.Closer
	closed atomic.Bool
}

func open(ctx context.Context, o driver.Options) (driver.Session, error) {
	const tries = 3
	if len(o.Jump) > 0 {
		return nil, &driver.UnsupportedError{Driver: "snmp", What: "jump_host; put a relay where it can reach the device"}
	}
	client := &gosnmp.GoSNMP{
		Context: ctx, Target: o.Host, Port: uint16(cmp.Or(o.Port, 161)), Timeout: o.Timeout / tries, Retries: tries - 1, MaxRepetitions: 25,
	}
	if err := logIn(client, o); err != nil {
		return nil, err
	}
	if err := client.Connect(); err != nil {
		return nil, fmt.Errorf("cannot reach the device: %w", err)
	}
	s := &session{client: client, socket: client.Conn}
	if _, err := s.get(ctx, sysUpTime); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func logIn(client *gosnmp.GoSNMP, o driver.Options) error {
	if o.SNMP.Version == "2c" || o.SNMP.Version == "" && o.SNMP.Community != "" {
		if client.Version, client.Community = gosnmp.Version2c, o.SNMP.Community; client.Community == "" {
			return errors.New("SNMP v2c needs optional_args:community")
		}
		return nil
	}
	if o.Username == "" || o.Password == "" {
		return errors.New("set optional_args:community for SNMP v2c, or username and passwd for v3")
	}
	user := &gosnmp.UsmSecurityParameters{
		UserName: o.Username, AuthenticationPassphrase: o.Password, AuthenticationProtocol: authProtocols[cmp.Or(o.SNMP.AuthProtocol, "sha")],
		PrivacyProtocol: gosnmp.NoPriv,
	}
	client.Version, client.SecurityModel, client.SecurityParameters = gosnmp.Version3, gosnmp.UserSecurityModel, user
	client.ContextName, client.MsgFlags = o.SNMP.Context, gosnmp.AuthNoPriv
	if o.SNMP.PrivPassword != "" || o.SNMP.PrivProtocol != "" {
		user.PrivacyPassphrase, user.PrivacyProtocol = cmp.Or(o.SNMP.PrivPassword, o.Password), privProtocols[cmp.Or(o.SNMP.PrivProtocol, "aes")]
		client.MsgFlags = gosnmp.AuthPriv
	}
	return nil
}

func (s *session) Alive() bool { return !s.closed.Load() }

func (s *session) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	return s.socket.Close()
}

// within runs requests. Their failure ends the session.
func (s *session) within(ctx context.Context, requests func() error) error {
	s.client.Context = ctx
	defer context.AfterFunc(ctx, func() { s.Close() })()
	err := requests()
	if err == nil {
		return nil
	}
	s.Close()
	switch text := err.Error(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, gosnmp.ErrUnknownUsername), errors.Is(err, gosnmp.ErrWrongDigest), errors.Is(err, gosnmp.ErrDecryption),
		errors.Is(err, gosnmp.ErrUnknownSecurityLevel), strings.Contains(text, "not authentic"):
		return fmt.Errorf("%w: check the username, the passwords and their protocols in its pillar", driver.ErrLogin)
	case strings.Contains(text, "timeout"):
		return fmt.Errorf("no SNMP answer from %s: it is down, or the community or priv_password is wrong (%w)",
			net.JoinHostPort(s.client.Target, fmt.Sprint(s.client.Port)), context.DeadlineExceeded)
	}
	return fmt.Errorf("ask the device by SNMP: %w", err)
}

// cells has values by OID, or by the index of their row.
type cells map[string]gosnmp.SnmpPDU

func (c cells) text(key string) string {
	if raw, ok := c[key].Value.([]byte); ok {
		return strings.ToValidUTF8(strings.TrimRight(string(raw), "\x00"), "\ufffd")
	}
	text, _ := c[key].Value.(string)
	return text
}

func (c cells) number(key string) int { return int(gosnmp.ToBigInt(c[key].Value).Int64()) }

func (c cells) mac(key string) string {
	raw, _ := c[key].Value.([]byte)
	return strings.ToUpper(net.HardwareAddr(raw).String())
}

func (s *session) get(ctx context.Context, oids ...string) (cells, error) {
	values := cells{}
	return values, s.within(ctx, func() error {
		answer, err := s.client.Get(oids)
		switch {
		case err != nil:
			return err
		case answer.Error == gosnmp.AuthorizationError:
			return gosnmp.ErrUnknownSecurityLevel
		case answer.Error != gosnmp.NoError:
			return fmt.Errorf("it answered %v", answer.Error)
		}
		for _, v := range answer.Variables {
			values[v.Name] = v
		}
		return nil
	})
}

// walk reads columns of tables, and returns them by OID.
func (s *session) walk(ctx context.Context, oids ...string) (map[string]cells, error) {
	columns := map[string]cells{}
	for _, oid := range oids {
		column, size := cells{}, 0
		err := s.within(ctx, func() error {
			return s.client.BulkWalk(oid, func(v gosnmp.SnmpPDU) error {
				raw, _ := v.Value.([]byte)
				if size += 1 + len(raw)/256; size > maxRows {
					return fmt.Errorf("the table %s has more than %d rows, or no end", oid, maxRows)
				}
				if index, ok := strings.CutPrefix(v.Name, oid+"."); ok {
					column[index] = v
				}
				return nil
			})
		})
		if err != nil {
			return nil, err
		}
		columns[oid] = column
	}
	return columns, nil
}
