package client

import (
	"context"
	"net/http"
	"time"
)

// CSRFHeader must carry [Session.CSRF] in every request but a GET that a browser's cookie identifies.
const CSRFHeader = "Brine-CSRF"

// LoginMethod is one way to log in.
type LoginMethod struct {
	// ID is "password", "ldap:NAME", "oidc:NAME", or "salt:" and a back end of external_auth.
	ID string `json:"id"`
	// URL, if set, is where to send the browser instead of asking for a password.
	URL string `json:"url,omitempty"`
}

// LoginRequest asks for a session.
type LoginRequest struct {
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
	Method   string `json:"method,omitempty"` // "password" unless set
	// Ticket, from a [Link], takes the place of those.
	Ticket string `json:"ticket,omitempty"`
	// Bearer asks for the session's token, in place of a cookie.
	Bearer bool `json:"bearer,omitempty"`
}

// Session says who the caller is.
type Session struct {
	User   string   `json:"user"`
	Rights []string `json:"rights"` // of read, run, operate, configure and admin
	Key    string   `json:"key,omitempty"`
	// Makers are the others who count as the same person, since they made the caller's key or password.
	Makers  []string  `json:"makers,omitempty"`
	CSRF    string    `json:"csrf,omitempty"`   // for a cookie's session
	Expires time.Time `json:"expires,omitzero"` // of a login
	Token   string    `json:"token,omitempty"`  // given once, if a bearer's was asked for
}

// Login gives a session, whose Token serves as [Config.Token].
func (c *Client) Login(ctx context.Context, credentials LoginRequest) (Session, error) {
	credentials.Bearer = true
	return call[Session](ctx, c, http.MethodPost, "/session", credentials)
}

// Session says who the client calls as.
func (c *Client) Session(ctx context.Context) (Session, error) {
	return call[Session](ctx, c, http.MethodGet, "/session", nil)
}

// Logout ends the session whose token the client has.
func (c *Client) Logout(ctx context.Context) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "/session", nil)
	return err
}

// LinkRequest asks for a link that logs a browser in, once.
type LinkRequest struct {
	User string `json:"user,omitempty"` // the caller unless set
}

// Link logs a browser in, once.
type Link struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}

// CreateLink makes a link to the master that the client calls.
func (c *Client) CreateLink(ctx context.Context, request LinkRequest) (Link, error) {
	return call[Link](ctx, c, http.MethodPost, "/session/link", request)
}
