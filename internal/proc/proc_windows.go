package proc

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

// DefaultShell is the shell for commands that name none.
func DefaultShell() string { return cmp.Or(os.Getenv("COMSPEC"), "cmd.exe") }

// ShellArgv is how shell is asked to run a command line.
func ShellArgv(shell, line string) []string {
	if isPowerShell(shell) {
		return []string{shell, "-NonInteractive", "-NoProfile", "-Command", line}
	}
	return []string{shell, "/c", line}
}

// ScriptArgv is how shell is asked to run a file, which argv names, with its arguments.
func ScriptArgv(shell string, argv []string) []string {
	if !isPowerShell(shell) && strings.HasSuffix(strings.ToLower(argv[0]), ".ps1") {
		shell = "powershell.exe"
	}
	if isPowerShell(shell) {
		return append([]string{shell, "-NonInteractive", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File"}, argv...)
	}
	return ShellArgv(shell, windows.ComposeCommandLine(argv))
}

func isPowerShell(shell string) bool {
	name := strings.ToLower(shell)
	return strings.Contains(name, "powershell") || strings.Contains(name, "pwsh")
}

// SplitArgs cuts a command line into words as this system does, which keeps the backslashes of paths.
func SplitArgs(line string) ([]string, error) { return windows.DecomposeCommandLine(line) }

func isolate(cmd *exec.Cmd, c Command) error {
	if c.As != nil || c.Umask != "" {
		return errors.New("runas, group and umask are not supported on Windows")
	}
	if len(c.Argv) == 3 && c.Argv[1] == "/c" { // cmd.exe reads its line itself, unquoted
		cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: syscall.EscapeArg(cmd.Path) + ` /s /c "` + c.Argv[2] + `"`}
	}
	return nil
}

func killTree(p *os.Process) {
	if exec.Command("taskkill", "/F", "/T", "/PID", strconv.Itoa(p.Pid)).Run() != nil {
		_ = p.Kill() // fails only if it has ended
	}
}

func exitStatus(state *os.ProcessState) int { return state.ExitCode() }
