// Package sso logs a browser in through an OpenID Connect provider, by the
// authorisation code flow with PKCE. Call [Provider.Begin], keep its secret in
// a cookie, and hand that to [Provider.Finish] when the browser returns.
package sso

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// Timeout limits each request to a provider.
const Timeout = 10 * time.Second

// Provider describes an issuer, and Brine as its client.
type Provider struct {
	Issuer                 string
	TLS                    *tls.Config
	ClientID, ClientSecret string
	Redirect               string
	Scopes                 []string
	UserClaim, GroupsClaim string
}

// Begin gives the page to send the browser to, and a secret that only that browser may hold.
func (p Provider) Begin(ctx context.Context) (page, secret string, err error) {
	_, config, err := p.discover(p.context(ctx))
	if err != nil {
		return "", "", err
	}
	secret = rand.Text()
	return config.AuthCodeURL(derive("state", secret), oidc.Nonce(derive("nonce", secret)), oauth2.S256ChallengeOption(derive("verifier", secret))), secret, nil
}

// Finish gives the user whom the provider vouches for in the query that the browser came back with.
func (p Provider) Finish(ctx context.Context, secret string, query url.Values) (user string, groups []string, err error) {
	switch {
	case secret == "" || query.Get("state") != derive("state", secret):
		return "", nil, errors.New("this browser did not begin that login, or took too long: begin again")
	case query.Has("error"):
		return "", nil, fmt.Errorf("the provider said %.80q", query.Get("error"))
	}
	ctx = p.context(ctx)
	issuer, config, err := p.discover(ctx)
	if err != nil {
		return "", nil, err
	}
	granted, err := config.Exchange(ctx, query.Get("code"), oauth2.VerifierOption(derive("verifier", secret)))
	if err != nil {
		return "", nil, fmt.Errorf("redeem the code: %w", err)
	}
	raw, _ := granted.Extra("id_token").(string)
	token, err := issuer.VerifierContext(ctx, &oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return "", nil, err
	}
	if token.Nonce != derive("nonce", secret) {
		return "", nil, errors.New("the ID token belongs to another login")
	}
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return "", nil, err
	}
	return p.read(claims)
}

func (p Provider) read(claims map[string]any) (user string, groups []string, _ error) {
	if user, _ = claims[p.UserClaim].(string); user == "" {
		return "", nil, fmt.Errorf("the ID token has no claim %q: set user_claim to one that it has", p.UserClaim)
	}
	if verified, stated := claims["email_verified"]; p.UserClaim == "email" && stated && verified != true && verified != "true" {
		return "", nil, fmt.Errorf("the provider has not verified the address %.80q", user)
	}
	listed, isList := claims[p.GroupsClaim].([]any)
	if !isList {
		listed = []any{claims[p.GroupsClaim]}
	}
	for _, item := range listed {
		if group, ok := item.(string); ok {
			groups = append(groups, group)
		}
	}
	return user, groups, nil
}

func (p Provider) context(ctx context.Context) context.Context {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: p.TLS, DisableKeepAlives: true}
	return oidc.ClientContext(ctx, &http.Client{Transport: bounded{transport}, Timeout: Timeout})
}

// maxAnswer is the size of the largest answer that is read from a provider.
const maxAnswer = 1 << 20

// bounded keeps the library from reading an answer without end.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}

func (p Provider) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	issuer, err := oidc.NewProvider(ctx, p.Issuer)
	if err != nil {
		return nil, nil, fmt.Errorf("ask %s for its endpoints: %w", p.Issuer, err)
	}
	return issuer, &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: issuer.Endpoint(), RedirectURL: p.Redirect,
		Scopes: append([]string{oidc.ScopeOpenID}, p.Scopes...),
	}, nil
}

// derive gives one of a login's values, none of which tells the others.
func derive(purpose, secret string) string {
	sum := sha256.Sum256([]byte(purpose + " " + secret))
	return hex.EncodeToString(sum[:])
}
