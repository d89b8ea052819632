package projects

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
)

const (
	// MaxWebhook is the size of the largest body, which is GitHub's limit too.
	MaxWebhook = 25 << 20
	// refusalPeriod is the least time between the audit entries for one project's bad webhooks, which anyone can send.
	refusalPeriod = time.Minute
)

// Webhook has a project synced soon, if the request is signed with its secret.
// Only the signature is read of it: what to fetch is in the project's spec.
func (s *Service) Webhook(ctx context.Context, name string, header http.Header, body io.Reader) error {
	refusal := apierr.Unauthorized("the webhook's signature is not that of a Git project '%.200s': give the project and the webhook the same secret", name)
	item, found := s.projects.Find(name)
	if !found {
		return refusal
	}
	spec, err := s.projects.Unsealed(item)
	if err != nil {
		return err
	}
	if spec.WebhookSecret == "" || !isSigned(spec.WebhookSecret, header, body) {
		s.auditRefusal(ctx, name, refusal)
		return refusal
	}
	if !item.Enabled {
		return apierr.Conflict("%s is not enabled: an admin can run `brine enable %s %[1]s`", name, client.KindGitProject)
	}
	s.hooked.Add(name)
	return nil
}

// isSigned knows GitLab's token, and the HMAC of GitHub, Gitea and Forgejo.
func isSigned(secret string, header http.Header, body io.Reader) bool {
	if token := header.Get("X-Gitlab-Token"); token != "" {
		given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(secret))
		return hmac.Equal(given[:], wanted[:])
	}
	for _, name := range []string{"X-Hub-Signature-256", "X-Gitea-Signature", "X-Forgejo-Signature"} {
		if text := header.Get(name); text != "" {
			given, notHex := hex.DecodeString(strings.TrimPrefix(text, "sha256="))
			mac := hmac.New(sha256.New, []byte(secret))
			size, err := io.Copy(mac, io.LimitReader(body, MaxWebhook+1))
			return notHex == nil && err == nil && size <= MaxWebhook && hmac.Equal(given, mac.Sum(nil))
		}
	}
	return false
}

func (s *Service) auditRefusal(ctx context.Context, name string, why error) {
	s.mu.Lock()
	due := time.Since(s.refused[name]) >= refusalPeriod
	if due {
		s.refused[name] = time.Now()
	}
	s.mu.Unlock()
	if due {
		_ = s.config.Audit.Refuse(caller.With(ctx, caller.Automation("webhook", name)), why, "git.webhook", name) // it returns why
	}
}
