package agentless

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
)

// program is a build of the agent, on the relay's disk.
type program struct {
	path, digest string
	size         int64
	modified     time.Time
}

// programs finds the agent for a host's system, beside the relay's own program.
type programs struct {
	mu    sync.Mutex
	known map[string]program // by path
}

// platform turns what `uname -sm` prints into Go's names. A host's words never reach a path.
func platform(uname string) (string, error) {
	kernel, machine, _ := strings.Cut(uname, " ")
	system := map[string]string{"Linux": "linux", "Darwin": "darwin", "FreeBSD": "freebsd"}[kernel]
	arch := map[string]string{
		"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64", "armv7l": "arm", "armv6l": "arm",
		"i686": "386", "ppc64le": "ppc64le", "riscv64": "riscv64", "s390x": "s390x",
	}[machine]
	if system == "" || arch == "" {
		return "", fmt.Errorf("there is no agent for the system %.40q", uname)
	}
	return system + "-" + arch, nil
}

func (p *programs) find(uname string) (program, error) {
	wanted, err := platform(uname)
	if err != nil {
		return program{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return program{}, err
	}
	plain := filepath.Join(filepath.Dir(self), "brine-agent")
	path := plain + "-" + wanted
	info, err := os.Stat(path)
	if err != nil && wanted == runtime.GOOS+"-"+runtime.GOARCH {
		path = plain
		info, err = os.Stat(path)
	}
	if err != nil {
		return program{}, fmt.Errorf("the relay has no agent for %s: install one there as %s", wanted, path)
	}
	return p.describe(program{path: path, size: info.Size(), modified: info.ModTime()})
}

// describe adds the digest, which it works out once for each version of the file.
func (p *programs) describe(agent program) (program, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if old := p.known[agent.path]; old.size == agent.size && old.modified.Equal(agent.modified) {
		return old, nil
	}
	sum := sha256.New()
	if err := agent.send(sum); err != nil {
		return agent, err
	}
	agent.digest = hex.EncodeToString(sum.Sum(nil))
	if p.known == nil {
		p.known = map[string]program{}
	}
	p.known[agent.path] = agent
	return agent, nil
}

func (agent program) send(to io.Writer) error {
	file, err := os.Open(agent.path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(to, file, agent.size)
	return err
}
