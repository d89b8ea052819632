package simdevice

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/udiff"
)

const invalid = "       ^\n% Invalid input detected at '^' marker.\n"

// shell is one login.
type shell struct {
	terminal
	enabled bool
	// editing is what the configuration mode changes: the running one, or a session's copy. at is the open section.
	editing, at *section
	session     string
}

func newShell(d *Device, channel io.ReadWriter) *shell {
	return &shell{terminal: terminal{device: d, from: bufio.NewReaderSize(channel, 256), to: channel}, enabled: d.config.Secret == ""}
}

func (s *shell) run() {
	s.print(s.device.config.Banner + "\n" + s.prompt())
	for line := s.readLine(false); s.err == nil; line = s.readLine(false) {
		fault := s.device.note(line)
		if fault == Silent {
			continue
		}
		s.print(line + "\n")
		if fault == Asks {
			s.print("Proceed? [confirm]")
			continue
		}
		for fault == Endless && s.err == nil {
			s.print(strings.Repeat("and so on, and so on, and so on, and so on\n", 700))
		}
		output := s.answer(s.complete(strings.TrimSpace(line)))
		if fault != None {
			output = output[:len(output)/2] + "\n"
		}
		if s.page(output); fault == HangUp {
			return
		}
		s.print(s.prompt())
	}
}

func (s *shell) prompt() string {
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	name, mode := s.device.running.hostname(), "config"
	if s.session != "" {
		mode += "-s-" + s.session[:min(6, len(s.session))]
	}
	switch {
	case !s.enabled:
		return name + ">"
	case s.editing == nil:
		return name + "#"
	case s.at != nil:
		mode += "-" + s.at.line[:2]
	}
	return name + "(" + mode + ")#"
}

// complete asks for what a line needs beyond itself: a secret, or a banner's text.
func (s *shell) complete(line string) string {
	if line == "enable" && !s.enabled {
		s.print("Password: ")
		s.enabled = s.readLine(true) == s.device.config.Secret
		s.print("\n")
	}
	words := strings.SplitN(line, " ", 3)
	if s.editing == nil || words[0] != "banner" || len(words) < 3 {
		return line
	}
	delimiter, text := words[2][:1], words[2][1:]
	if !strings.Contains(text, delimiter) {
		s.print("Enter TEXT message.  End with the character '" + delimiter + "'.\n")
	}
	for !strings.Contains(text, delimiter) && s.err == nil {
		next := s.readLine(true)
		s.print(next + "\n")
		text += "\n" + next
	}
	text, _, _ = strings.Cut(text, delimiter)
	return "banner " + words[1] + " \x03" + text + "\x03"
}

func (s *shell) answer(line string) string {
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	if output, ok := s.device.config.Outputs[line]; ok {
		return output + "\n"
	}
	switch {
	case line == "" || strings.HasPrefix(line, "terminal ") || line == "enable" && s.enabled:
		return ""
	case line == "enable":
		return "% Access denied\n"
	case !s.enabled:
		return invalid
	case s.editing != nil:
		return s.configure(line)
	case strings.HasPrefix(line, "show "):
		return s.show(line[len("show "):])
	}
	return s.command(strings.Fields(line))
}

func (s *shell) show(what string) string {
	d := s.device
	switch what {
	case "version":
		return "Cisco IOS Software, Simulated Software (SIM), Version 15.2(0)\n" + d.running.hostname() + " uptime is 1 week, 2 hours, 3 minutes\n" +
			"cisco SIMULATED (none) processor with 1024K bytes of memory.\nProcessor board ID SIM" + fmt.Sprint(d.Port()) + "\n"
	case "hosts":
		return "Default domain is example.com\n"
	case "ip interface brief":
		return "Interface              IP-Address      OK? Method Status  Protocol\nGigabitEthernet0/1     unassigned      YES unset  up      up\n"
	case "interfaces":
		return "GigabitEthernet0/1 is up, line protocol is up\n  MTU 1500 bytes, BW 1000000 Kbit/sec, DLY 10 usec,\n"
	case "running-config", "startup-config":
		return "Building configuration...\n\n! Last configuration change at " + time.Now().Format(time.StampNano) + "\n!\n" + d.running.text("") + "!\nend\n"
	case "archive config rollback timer":
		if d.sessions[iosTimer] == nil {
			return "%No Rollback Confirmed Change pending\n"
		}
		return "Timer type: absolute timer\n"
	case "configuration sessions | json":
		states := map[string]any{}
		for name := range d.sessions {
			states[name] = map[string]string{"state": "pendingCommitTimer"}
		}
		text, _ := json.Marshal(map[string]any{"sessions": states}) // maps of strings cannot fail
		return string(text) + "\n"
	}
	return invalid
}

func (s *shell) command(words []string) string {
	d := s.device
	_, file, _ := strings.Cut(strings.Join(words, " "), "flash:")
	file, _, _ = strings.Cut(file, " ")
	switch start := strings.Join(words[:min(2, len(words))], " "); {
	case start == "write memory":
		return "Building configuration...\n[OK]\n"
	case start == "copy running-config":
		return "Copy complete.\n"
	case words[0] == "delete":
		delete(d.files, file)
	case start == "configure terminal":
		if s.editing = d.running; len(words) > 2 {
			d.sessions[iosTimer] = load(d.running.text(""))
		}
	case start == "configure confirm" || start == "configure revert":
		d.settle(iosTimer, words[1] == "confirm")
	case start == "configure replace" && d.files[file] != "" && !strings.Contains(d.files[file], "nonsense"):
		if strings.HasPrefix(words[2], "bootflash:") { // NX-OS reads a banner as it was shown
			d.files[file] = strings.ReplaceAll(d.files[file], "^C", "\x03")
		}
		d.running = load(d.files[file])
		return "Rollback Done\nConfigure replace completed successfully\n"
	case start == "configure session" && len(words) == 3:
		s.editing, s.session = load(d.running.text("")), words[2]
	case start == "configure session" && len(words) == 4 && d.sessions[words[2]] != nil:
		d.settle(words[2], words[3] == "commit")
	default:
		return invalid
	}
	return ""
}

// iosTimer names the one unconfirmed change that IOS can have.
const iosTimer = "timer"

// settle keeps or undoes an unconfirmed change.
func (d *Device) settle(name string, keep bool) {
	if before := d.sessions[name]; before != nil && !keep {
		d.running = before
	}
	delete(d.sessions, name)
}

func (s *shell) configure(line string) string {
	setting, negated := strings.CutPrefix(line, "no ")
	switch {
	case strings.Contains(line, "nonsense"):
		return invalid
	case line == "exit" && s.at != nil:
		s.at = nil
	case line == "exit" || line == "end" || line == "abort":
		s.editing, s.at, s.session = nil, nil, ""
	case s.session != "" && (strings.HasPrefix(line, "commit") || strings.HasPrefix(line, "show ") || strings.HasPrefix(line, "rollback ")):
		return s.inSession(line)
	case negated && (s.at == nil || !s.at.unset(setting)):
		s.editing.unset(setting)
	case negated:
	case opensSection.MatchString(line):
		s.at = s.editing.set(line)
	case s.at != nil:
		s.at.set(line)
	default:
		s.editing.set(line)
	}
	return ""
}

// inSession has the commands of an EOS configuration session. A commit's timer never runs out.
func (s *shell) inSession(line string) string {
	switch d := s.device; {
	case line == "show session-config diffs":
		return udiff.Text(d.running.text(""), s.editing.text(""))
	case line == "rollback clean-config":
		s.editing = &section{}
	case strings.HasPrefix(line, "commit timer "):
		d.sessions[s.session] = d.running
		fallthrough
	case line == "commit":
		d.running, s.editing, s.at, s.session = s.editing, nil, nil, ""
	default:
		return invalid
	}
	return ""
}
