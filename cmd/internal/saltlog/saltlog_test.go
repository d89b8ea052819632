package saltlog

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/saltconf"
)

func TestTheConsoleAndTheFileHaveTheirOwnLevels(t *testing.T) {
	conf, err := saltconf.ReadMinion("", saltconf.Setting{Key: "root_dir", Value: t.TempDir()}, saltconf.Setting{Key: "log_level_logfile", Value: "info"})
	if err != nil {
		t.Fatal(err)
	}
	var console strings.Builder
	log, closeLog, err := Open(&conf.Config, conf.Paths, &console, false)
	if err != nil {
		t.Fatal(err)
	}
	log.Debug("nowhere")
	log.Info("signed in")
	log.With("node", "web1").Warn("lost")
	closeLog()
	file, _ := os.ReadFile(conf.LogFile)
	dated := regexp.MustCompile(`^[-\d]+ [:,\d]+ \[INFO    \] signed in\n.*lost node=web1\n$`)
	if console.String() != "[WARNING ] lost node=web1\n" || !dated.Match(file) {
		t.Errorf("the console has %q, and the file %q", &console, file)
	}
}

func TestAFolderThatCannotBeMadeIsGivenAsTheCause(t *testing.T) {
	conf, err := saltconf.ReadMinion("", saltconf.Setting{Key: "root_dir", Value: os.DevNull})
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := Open(&conf.Config, conf.Paths, os.Stderr, true); err == nil || !strings.Contains(err.Error(), "mkdir") {
		t.Errorf("got %v, want the failure of mkdir", err)
	}
}
