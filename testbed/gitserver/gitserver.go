// Package gitserver makes repositories for tests with the real git, and serves
// them with its own servers on loopback: git-http-backend, git-daemon, and
// git-upload-pack behind OpenSSH's sshd. Start at [NewRepo].
package gitserver

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/brinemesh/brine/testbed/need"
)

// Repo is a repository with a working folder. Its first branch is main.
type Repo struct {
	Dir string
	t   testing.TB
}

// NewRepo makes one without commits.
func NewRepo(t testing.TB) Repo {
	need.Program(t, "git")
	r := Repo{filepath.Join(t.TempDir(), "repo"), t}
	r.must(os.Mkdir(r.Dir, 0o755))
	r.Git("init", "-qb", "main")
	return r
}

func (r Repo) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Git runs git in the folder, and returns what it printed.
func (r Repo) Git(args ...string) string {
	r.t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=ops", "-c", "user.email=ops@example.com"}, args...)...)
	command.Dir, command.Env = r.Dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	out, err := command.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Commit takes paths and contents in turn, and returns the commit's id. The
// content "" removes a path, and "-> TARGET" makes it a link.
func (r Repo) Commit(files ...string) string {
	r.t.Helper()
	for i := 0; i < len(files); i += 2 {
		path, content := filepath.Join(r.Dir, files[i]), files[i+1]
		r.must(os.RemoveAll(path))
		r.must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			r.must(os.Symlink(target, path))
		} else if content != "" {
			r.must(os.WriteFile(path, []byte(content), 0o644))
		}
	}
	r.Git("add", "-A")
	r.Git("commit", "--allow-empty", "-qm", "change")
	return r.Git("rev-parse", "HEAD")
}

// Handler serves the repository as /repo, to one user.
func (r Repo) Handler(user, password string) http.Handler {
	backend := &cgi.Handler{
		Path: need.Program(r.t, "git"), Args: []string{"http-backend"}, Stderr: r.t.Output(),
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(r.Dir), "GIT_HTTP_EXPORT_ALL=1"},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if u, p, _ := request.BasicAuth(); u != user || p != password {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, request)
	})
}

// Daemon serves the repository over git://, and returns its URL.
func (r Repo) Daemon() string {
	return "git://" + r.inetd("git", "daemon", "--inetd", "--export-all", "--log-destination=none", "--base-path="+filepath.Dir(r.Dir)) + "/repo"
}

// Key is a key pair for SSH.
type Key struct{ Private, Public string }

// NewKey makes one.
func (r Repo) NewKey() Key {
	_, private, err := ed25519.GenerateKey(nil)
	r.must(err)
	block, err := ssh.MarshalPrivateKey(private, "")
	r.must(err)
	public, err := ssh.NewPublicKey(private.Public())
	r.must(err)
	return Key{string(pem.EncodeToMemory(block)), string(ssh.MarshalAuthorizedKey(public))}
}

// SSH serves the repository to root, with one key. It returns the URL.
func (r Repo) SSH(host, client Key) string {
	need.Root(r.t)
	dir := r.t.TempDir()
	config := fmt.Sprintf("HostKey %s/host\nAuthorizedKeysFile %[1]s/clients\nStrictModes no\nPasswordAuthentication no\nLogLevel QUIET\n", dir)
	for name, text := range map[string]string{"host": host.Private, "clients": client.Public, "config": config} {
		r.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	// sshd needs a folder in /run, and gets it in mounts of its own.
	const start = `mount -t tmpfs none /run && mkdir /run/sshd && exec "$0" -i -f "$1"`
	return "ssh://root@" + r.inetd("unshare", "--mount", "sh", "-c", start, need.Program(r.t, "sshd"), filepath.Join(dir, "config")) + r.Dir
}

// inetd runs a program for each connection to the address that it returns.
func (r Repo) inetd(program string, args ...string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	var serving sync.WaitGroup
	r.t.Cleanup(func() { listener.Close(); serving.Wait() })
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			socket, _ := conn.(*net.TCPConn).File() // without it, the client fails
			conn.Close()
			serving.Go(func() {
				defer socket.Close()
				command := exec.CommandContext(r.t.Context(), program, args...)
				command.Stdin, command.Stdout = socket, socket
				_ = command.Run() // the client says what went wrong
			})
		}
	})
	return listener.Addr().String()
}
