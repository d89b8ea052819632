//go:build unix

package proc

import (
	"os"
	"os/exec"
	"syscall"
)

// DefaultShell is the shell for commands that name none.
func DefaultShell() string {
	if shell := os.Getenv("SHELL"); shell != "" {
		return shell
	}
	return "/bin/sh"
}

// ShellArgv is how shell is asked to run a command line.
func ShellArgv(shell, line string) []string { return []string{shell, "-c", line} }

// ScriptArgv is how shell is asked to run a file, which argv names, with its arguments.
func ScriptArgv(shell string, argv []string) []string { return append([]string{shell}, argv...) }

// SplitArgs cuts a command line into words as this system does.
func SplitArgs(line string) ([]string, error) { return Split(line) }

func isolate(cmd *exec.Cmd, c Command) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Only root may set groups, and nobody else needs to become themselves.
	if as := c.As; as != nil && (os.Geteuid() == 0 || int(as.UID) != os.Geteuid() || int(as.GID) != os.Getegid()) {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: as.UID, Gid: as.GID, Groups: as.Groups}
	}
	if c.Umask != "" { // a umask is the whole process's, so a shell sets it after the fork
		cmd.Args = append([]string{"sh", "-c", `umask "$0" && exec "$@"`, c.Umask, cmd.Path}, cmd.Args[1:]...)
		cmd.Path = "/bin/sh"
	}
	return nil
}

func exitStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}
