package grains

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/accounts"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
)

func (h *host) system(ctx context.Context) {
	h.kernel(ctx)
	if python := proc.Which("python3"); python != "" {
		h.set("pythonexecutable", python)
	}
	if runtime.GOOS != "linux" {
		return
	}
	h.distribution()
	h.set("ps", "ps -efHww", "init", h.initSystem(), "transactional", proc.Which("transactional-update") != "")
	if id := cmp.Or(h.read("etc/machine-id"), h.read("var/lib/dbus/machine-id")); id != "" {
		h.set("machine_id", id)
	}
	h.kernelParams()
	if proc.Which("selinuxenabled") != "" {
		mode := cmp.Or(map[string]string{"0": "Permissive", "1": "Enforcing"}[h.read("sys/fs/selinux/enforce")], "Disabled")
		h.set("selinux", value.MapOf("enabled", mode != "Disabled", "enforced", mode))
	}
	if !h.blocked("systemd") && proc.Which("localectl") != "" {
		text, err := proc.Output(ctx, "systemctl", "--version")
		title, features, _ := strings.Cut(text, "\n")
		if words := strings.Fields(title); err == nil && len(words) > 1 {
			h.set("systemd", value.MapOf("version", words[1], "features", features))
		}
	}
}

func (h *host) initSystem() string {
	if h.exists("run/systemd/system") {
		return "systemd"
	}
	words := strings.FieldsFunc(h.read("proc/1/cmdline"), func(r rune) bool { return r == 0 || r == ' ' })
	for i, word := range words {
		switch name := filepath.Base(word); {
		case name == "supervisord" || name == "dumb-init" || name == "tini" || name == "runit":
			return name
		case name == "my_init":
			return "runit"
		case i == 0 && name == "init":
			program := strings.ToLower(h.read("sbin/init"))
			known := []string{"upstart", "sysvinit", "systemd"}
			if i := slices.IndexFunc(known, func(s string) bool { return strings.Contains(program, s) }); i >= 0 {
				return known[i]
			}
		}
	}
	return "unknown"
}

func (h *host) kernelParams() {
	words, _ := proc.Split(h.read("proc/cmdline"))
	params := &value.List{}
	for _, word := range words {
		parts := strings.Split(word, "=")
		param := value.Tuple{parts[0], nil}
		if len(parts) == 2 {
			param[1] = parts[1]
		}
		params.Items = append(params.Items, param)
	}
	h.set("kernelparams", params)
}

// process describes the running agent.
func (h *host) process(ctx context.Context) {
	cwd, _ := os.Getwd()
	path := os.Getenv("PATH")
	h.set("cwd", cwd, "pid", os.Getpid(), "path", path, "systempath", filepath.SplitList(path), "shell", proc.DefaultShell())
	if user, ok := (accounts.DB{}).User(ctx, strconv.Itoa(os.Geteuid())); ok {
		h.set("username", user.Name, "uid", user.UID)
	}
	if group, ok := (accounts.DB{}).Group(ctx, strconv.Itoa(os.Getegid())); ok {
		h.set("groupname", group.Name, "gid", group.GID)
	}
	language, encoding, _ := strings.Cut(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")), ".")
	if language == "" || language == "C" || language == "POSIX" {
		language = "en_US"
	}
	zone, _ := time.Now().Zone()
	h.set("locale_info", value.MapOf("defaultlanguage", language, "defaultencoding", cmp.Or(encoding, "UTF-8"), "detectedencoding", "utf-8", "timezone", zone))
}
