package pki

import (
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

const policiesOption = "x509_signing_policies"

type policyArgs struct {
	Policy  string  `arg:"signing_policy" help:"An entry of x509_signing_policies, in pillar or config, which wins over the arguments."`
	Server  string  `arg:"ca_server" help:"The node that has the policy, and signs; this one unless given."`
	Timeout float64 `arg:"timeout,keyword" default:"60" help:"Seconds to wait for that node."`
}

// policy is empty if none is named.
func (a policyArgs) policy(c *funcs.Call) (*value.Map, error) {
	if a.Server != "" {
		answer, err := a.askServer(c, &value.Map{}, true)
		policy, _ := answer.(*value.Map)
		return policy.Clone(), err
	}
	policy := &value.Map{}
	for _, holder := range []*value.Map{c.Pillar, c.Opts} {
		for _, part := range value.Listed(holder.Map(policiesOption).Get(a.Policy)) {
			options, _ := part.(*value.Map)
			policy.Update(options)
		}
		if policy.Len() > 0 || a.Policy == "" {
			return policy, nil
		}
	}
	return nil, fmt.Errorf("this node has no signing policy '%s' in %s", a.Policy, policiesOption)
}

func (a policyArgs) askServer(c *funcs.Call, options *value.Map, onlyPolicy bool) (any, error) {
	if a.Policy == "" {
		return nil, errors.New("a ca_server needs a signing_policy")
	}
	returned, err := c.Invoke("publish.publish", []any{a.Server, "x509.sign_remote_certificate", value.NewList(a.Policy, options, onlyPolicy)},
		value.MapOf("timeout", a.Timeout))
	answers, _ := returned.(*value.Map)
	if err != nil {
		return nil, err
	} else if answers.Len() == 0 {
		return nil, fmt.Errorf("the ca_server %s did not answer; the masters' option peer must allow x509.sign_remote_certificate", a.Server)
	}
	_, first := answers.At(0)
	answer, _ := first.(*value.Map)
	if !answer.Has("data") {
		return nil, fmt.Errorf("the ca_server %s failed: %s", a.Server, value.Str(first))
	} else if faults := value.Strings(answer.Get("errors")); len(faults) > 0 {
		return nil, fmt.Errorf("the ca_server %s refused: %s", a.Server, strings.Join(faults, "; "))
	}
	return answer.Get("data"), nil
}

// underPolicy binds options, over which a policy wins.
func underPolicy(options, policy *value.Map) (order, error) {
	options = options.Clone()
	fixed, _ := policy.Get("subject").(*value.Map)
	if asked, ok := options.Get("subject").(*value.Map); ok && fixed != nil {
		policy, asked = policy.Clone(), asked.Clone()
		asked.Update(fixed)
		policy.Set("subject", asked)
	}
	for key := range policy.All() {
		// Nor may another spelling get around the policy.
		if a, isName := findAttribute(value.Str(key)); isName {
			for _, spelling := range append(a.older, a.name, a.oid, "subject") {
				options.Delete(spelling)
			}
		}
		if rival, ok := map[any]string{"days_valid": "not_after", "digest": "algorithm"}[key]; ok {
			options.Delete(rival)
		}
	}
	options.Update(policy)
	return bindOrder(options)
}

// issueArgs are what the function and the state for certificates share.
type issueArgs struct {
	policyArgs
	onlyPEM
	Append  any        `arg:"append_certs,keyword" help:"Certificates to put after it, as its chain."`
	Options *value.Map `arg:"kwargs,kwargs" help:"Keys (signing_private_key, signing_cert, private_key, public_key, csr), the subject (subject, or CN and its kin), extensions (subjectAltName and so on), days_valid, not_before, not_after, serial_number, digest and copypath."`
}

// Check implements [state.Checker].
func (a issueArgs) Check() error {
	_, err := bindOrder(a.Options)
	return errors.Join(err, a.check())
}

func (a issueArgs) order(c *funcs.Call) (order, error) {
	policy, err := a.policy(c)
	if err != nil {
		return order{}, err
	}
	return underPolicy(a.Options, policy)
}

// issue returns a new certificate, without its chain.
func (a issueArgs) issue(c *funcs.Call) (string, error) {
	if a.Server == "" {
		o, err := a.order(c)
		if err != nil {
			return "", err
		}
		return o.sign()
	}
	options, err := a.forServer()
	if err != nil {
		return "", err
	}
	answer, err := a.askServer(c, options, false)
	if err != nil {
		return "", err
	}
	cert, err := loadCertificate(asData(answer))
	if err != nil {
		return "", err
	}
	return encodePEM("CERTIFICATE", cert.Raw), nil
}

// forServer gives the options with no path and no secret in them.
func (a issueArgs) forServer() (*value.Map, error) {
	o, err := bindOrder(a.Options)
	options := a.Options.Clone()
	for _, secret := range []string{"private_key", "private_key_passphrase", "signing_private_key", "signing_private_key_passphrase"} {
		options.Delete(secret)
	}
	if o.PrivateKey != nil {
		o.PublicKey = o.PrivateKey
	}
	if o.PublicKey != nil && err == nil {
		var key any
		key, err = getPublicKey(nil, publicArgs{o.PublicKey, o.PrivatePhrase})
		options.Set("public_key", key)
	}
	if o.Request != nil && err == nil {
		var request string
		request, err = pemArgs{o.Request, "CERTIFICATE REQUEST"}.entry()
		options.Set("csr", request)
	}
	return options, err
}

// asData keeps what another node sent from being taken for a path.
func asData(v any) any {
	if text, ok := v.(string); ok {
		return []byte(text)
	}
	return v
}

func (a issueArgs) chain() (chain []*x509.Certificate, _ error) {
	for _, source := range value.Listed(a.Append) {
		cert, err := loadCertificate(source)
		if err != nil {
			return nil, err
		}
		chain = append(chain, cert)
	}
	return chain, nil
}

func chainPEM(chain []*x509.Certificate) (text string) {
	for _, cert := range chain {
		text += encodePEM("CERTIFICATE", cert.Raw)
	}
	return text
}

type createCertificateArgs struct {
	issueArgs
	output
}

func createCertificate(c *funcs.Call, a createCertificateArgs) (any, error) {
	chain, err := a.chain()
	if err = errors.Join(err, a.Check()); err != nil {
		return nil, err
	}
	cert, err := a.issue(c)
	return a.deliver(cert+chainPEM(chain), err)
}

type peerArgs struct {
	Policy     string     `arg:"signing_policy,required" help:"An entry of x509_signing_policies."`
	Options    *value.Map `arg:"kwargs,required" help:"What the certificate is to say."`
	OnlyPolicy bool       `arg:"get_signing_policy_only" help:"Return the policy, without its key."`
}

func signForPeer(c *funcs.Call, a peerArgs) (any, error) {
	data, err := a.answer(c)
	if err != nil {
		return value.MapOf("data", nil, "errors", []string{err.Error()}), nil
	}
	return value.MapOf("data", data, "errors", []string{}), nil
}

func (a peerArgs) answer(c *funcs.Call) (any, error) {
	policy, err := policyArgs{Policy: a.Policy}.policy(c)
	if err != nil || policy.Get("signing_private_key") == nil || policy.Get("signing_cert") == nil {
		return nil, errors.Join(err, errors.New("the policy must have a signing_private_key and a signing_cert"))
	}
	if nodes, limited := policy.Delete("minions"); limited {
		if err := admit(c, value.Str(nodes)); err != nil {
			return nil, err
		}
	}
	if a.OnlyPolicy {
		policy.Delete("signing_private_key")
		policy.Delete("signing_private_key_passphrase")
		cert, err := loadCertificate(policy.Get("signing_cert"))
		if err == nil {
			policy.Set("signing_cert", encodePEM("CERTIFICATE", cert.Raw))
		}
		return policy, err
	}
	options := a.Options.Clone()
	for _, own := range []string{"private_key", "signing_private_key_passphrase", "copypath", "prepend_cn"} {
		options.Delete(own) // a peer names no file here
	}
	options.Update(value.MapOf("public_key", asData(options.Get("public_key")), "csr", asData(options.Get("csr"))))
	o, err := underPolicy(options, policy)
	if err != nil {
		return nil, err
	}
	return o.sign()
}

// admit checks that the node which published this job is among some nodes.
func admit(c *funcs.Call, nodes string) error {
	asker := c.Published.Text("id")
	if asker == "" {
		return errors.New("minion sending this request could not be identified")
	}
	admitted := glob.Match(nodes, asker)
	if strings.Contains(nodes, "@") {
		answer, err := c.Invoke("publish.runner", []any{"match.compound_matches", value.NewList(nodes, asker)}, nil)
		if err != nil {
			return err
		}
		verdict, _ := answer.(*value.Map)
		admitted = verdict.Text("res") == asker
	}
	if !admitted {
		return errors.New("minion not permitted to use specified signing policy")
	}
	return nil
}
