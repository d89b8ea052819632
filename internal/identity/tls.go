package identity

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

// ErrForeign is wrapped by the error for a peer or a token of another cluster.
var ErrForeign = errors.New("belongs to another cluster")

// Verify checks that ca issued cert to a member. It ignores the clock.
func Verify(ca, cert *x509.Certificate) error {
	m := Of(cert)
	if cert.CheckSignatureFrom(ca) != nil {
		return fmt.Errorf("%q %w", m.Name, ErrForeign)
	}
	if KeyOf(cert) == nil || CheckRole(m.Role, m.Site) != nil {
		return fmt.Errorf("%q is no member's certificate", m.Name)
	}
	return nil
}

// ClientTLS is for dialling a member of the given role, or of any if role is empty.
func (id *Identity) ClientTLS(role string) *tls.Config {
	return &tls.Config{
		MinVersion:           tls.VersionTLS13,
		InsecureSkipVerify:   true, // VerifyConnection does it, without host names or the clock
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return id.cert.Load(), nil },
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := verifyPeer(id.CA, state, role); err != nil {
				return err
			}
			if m := Of(state.PeerCertificates[0]); m.Role == RoleMaster && m.Generation < id.newestGeneration() {
				return fmt.Errorf("%s was left behind when the cluster was recovered or restored", m.Name)
			}
			return nil
		},
	}
}

// MasterTLS is for dialling one master in particular.
func (id *Identity) MasterTLS(name string) *tls.Config {
	config := id.ClientTLS(RoleMaster)
	verify := config.VerifyConnection
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if err := verify(state); err != nil {
			return err
		}
		if other := Of(state.PeerCertificates[0]).Name; other != name {
			return fmt.Errorf("%s answers there, not %s", other, name)
		}
		return nil
	}
	return config
}

// ServerTLS is for listening to members. It also lets in peers that show no
// certificate, since they may want to join; they must be served nothing else.
func (id *Identity) ServerTLS() *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS13,
		ClientAuth:     tls.RequestClientCert,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return id.cert.Load(), nil },
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 {
				return nil
			}
			return verifyPeer(id.CA, state, "")
		},
	}
}

func verifyPeer(ca *x509.Certificate, state tls.ConnectionState, role string) error {
	if len(state.PeerCertificates) == 0 {
		return errors.New("the peer showed no certificate")
	}
	cert := state.PeerCertificates[0]
	if err := Verify(ca, cert); err != nil {
		return err
	}
	if m := Of(cert); role != "" && m.Role != role {
		return fmt.Errorf("%s is a %s, not a %s", m.Name, m.Role, role)
	}
	return nil
}
