// Package firstboot writes the script by which a new machine joins, and checks
// the ticket that the script makes from its token.
//
// A minion signs in in the clear, so the token never leaves the machine. A ticket
// is "NAME:NONCE:PROOF", where the proof is the SHA-256 of "TOKEN:ID:NONCE".
package firstboot

import (
	"crypto/sha256"
	"crypto/subtle"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var (
	//go:embed join.sh
	shell string
	//go:embed join.ps1
	powerShell string
)

// Machine is what a script sets up.
type Machine struct {
	Enrollment, Token string
	Masters           []string
	// Finger is the SHA-256 fingerprint of the key that the masters' relays show.
	Finger string
	Minion bool // or else the agent
	Grains map[string]string
	// Download is a URL, which must give bytes of that SHA256.
	Download, SHA256 string
}

// config is the machine's config. It ends among the grains, where a script adds the ticket.
// Values are JSON, which is YAML too.
func (m Machine) config() string {
	text := func(v any) string {
		data, _ := json.Marshal(v) // texts always encode
		return string(data)
	}
	lines := []string{"master: " + text(m.Masters[0])}
	if len(m.Masters) > 1 {
		lines = []string{"master: " + text(m.Masters), "master_type: failover", "master_alive_interval: 30"}
	}
	lines = append(lines, "master_finger: "+text(m.Finger), "hash_type: sha256", "autosign_grains: [brine_ticket]", "grains:")
	for _, name := range slices.Sorted(maps.Keys(m.Grains)) {
		lines = append(lines, "  "+text(name)+": "+text(m.Grains[name]))
	}
	return strings.Join(append(lines, "  brine_enrollment: "+text(m.Enrollment)), "\n")
}

// fill sets the variables of a script.
func (m Machine) fill(script string, assign func(name, text string) string) string {
	software := "agent"
	if m.Minion {
		software = "minion"
	}
	var b strings.Builder
	for _, pair := range [][2]string{
		{"enrollment", m.Enrollment}, {"token", m.Token}, {"software", software},
		{"download", m.Download}, {"sha256", strings.ToLower(m.SHA256)}, {"config", m.config()},
	} {
		b.WriteString(assign(pair[0], pair[1]) + "\n")
	}
	return strings.Replace(script, "# VARIABLES\n", b.String(), 1)
}

// Shell gives the script for a POSIX shell.
func (m Machine) Shell() string {
	return m.fill(shell, func(name, text string) string { return name + "='" + strings.ReplaceAll(text, "'", `'\''`) + "'" })
}

// PowerShell gives the script for Windows.
func (m Machine) PowerShell() string {
	return m.fill(powerShell, func(name, text string) string {
		// It has five kinds of quote, and reads a file without a mark in the system's code page.
		if strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
			return fmt.Sprintf("$%s = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('%s'))", name, base64.StdEncoding.EncodeToString([]byte(text)))
		}
		return "$" + name + " = '" + strings.ReplaceAll(text, "'", "''") + "'"
	})
}

// CloudInit gives a cloud-config that runs the shell's script once, and removes it.
func (m Machine) CloudInit() string {
	const path = "/run/brine-join.sh"
	return fmt.Sprintf("#cloud-config\nwrite_files:\n  - path: %s\n    permissions: '0600'\n    encoding: b64\n    content: %s\nruncmd:\n  - [sh, %[1]s]\n  - [rm, %[1]s]\n",
		path, base64.StdEncoding.EncodeToString([]byte(m.Shell())))
}

// Ticket is a ticket, taken apart.
type Ticket struct{ Enrollment, Nonce, Proof string }

// ParseTicket reports whether text has the form of a ticket.
func ParseTicket(text string) (Ticket, bool) {
	parts := strings.Split(text, ":")
	if len(parts) != 3 || parts[1] == "" || len(parts[1]) > 64 {
		return Ticket{}, false
	}
	return Ticket{parts[0], parts[1], parts[2]}, true
}

// NewTicket makes a ticket as a script does.
func NewTicket(enrollment, token, id, nonce string) Ticket {
	return Ticket{enrollment, nonce, fmt.Sprintf("%x", sha256.Sum256([]byte(token+":"+id+":"+nonce)))}
}

func (t Ticket) String() string { return t.Enrollment + ":" + t.Nonce + ":" + t.Proof }

// Proves reports whether the ticket was made for an id by one who has the token.
func (t Ticket) Proves(token, id string) bool {
	return subtle.ConstantTimeCompare([]byte(t.Proof), []byte(NewTicket(t.Enrollment, token, id, t.Nonce).Proof)) == 1
}
