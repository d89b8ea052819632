package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/netdevice/cli"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/netconf"
	"github.com/brinemesh/brine/netdevice/scrape"
)

// recording stands in for a device. It refuses whatever has no file in its folder.
type recording struct {
	dir string
	// notes says where a case checks less than it seems to.
	notes map[string]bool
}

func (recording) Alive() bool  { return true }
func (recording) Close() error { return nil }

func (recording) Configure(context.Context, string, func(*cli.Editor) error) error {
	return errors.New("a recording cannot be configured")
}

var punctuation = regexp.MustCompile(`[^A-Za-z0-9]+`)

// read returns the file for a command. Names are compared by their letters and digits.
func (r recording) read(command string, extensions ...string) (string, error) {
	files, err := os.ReadDir(r.dir)
	if err != nil {
		return "", err
	}
	for _, extension := range extensions {
		for _, file := range files {
			if name, ok := strings.CutSuffix(file.Name(), extension); ok && punctuation.ReplaceAllString(name, "_") == punctuation.ReplaceAllString(command, "_") {
				text, err := os.ReadFile(filepath.Join(r.dir, file.Name()))
				return strings.ReplaceAll(string(text), "\r\n", "\n"), err
			}
		}
	}
	return "", &driver.RefusedError{Command: command, Answer: "it is not in the recording"}
}

func (r recording) CLI(_ context.Context, command string) (string, error) {
	output, err := r.read(command, ".txt", ".text")
	if bare, ok := strings.CutSuffix(command, " | json"); ok && err != nil {
		output, err = r.read(bare, ".json")
	}
	if scrape.Text(output).Has(`\A[\s^]*% Invalid`) {
		return "", &driver.RefusedError{Command: command, Answer: output}
	}
	return output, err
}

func (r recording) Slow(ctx context.Context, command string, _ time.Duration, _ ...cli.Answer) (string, error) {
	return r.CLI(ctx, command)
}

func (r recording) Call(_ context.Context, operation string, _ time.Duration) (*netconf.Node, error) {
	name := netconf.OperationName(operation) + scrape.Text(operation).Find(`<instance>(.*?)<`)
	text, err := r.read(name, ".xml")
	if err != nil && name == "get-software-information" {
		text, err = "<software-information>"+netconf.Element("junos-version", r.fact("version"))+netconf.Element("host-name", r.fact("hostname"))+
			netconf.Element("product-model", r.fact("model"))+"</software-information>", nil
	}
	if err != nil {
		return nil, err
	}
	reply, err := netconf.ParseXML(text)
	if err != nil {
		return nil, err
	}
	for _, root := range reply.Children {
		r.hideNamespaced(root)
	}
	return reply, netconf.Refusal(operation, reply)
}

// hideNamespaced drops the inner elements that declare a namespace. NAPALM reads
// them from a device, but not from a recording, so its expected results lack them.
func (r recording) hideNamespaced(n *netconf.Node) {
	n.Children = slices.DeleteFunc(n.Children, func(child *netconf.Node) bool {
		if child.Attr("xmlns") != "" {
			r.notes["<"+child.Name.Local+"> is left out, since NAPALM's tests miss an element with a namespace"] = true
			return true
		}
		r.hideNamespaced(child)
		return false
	})
}

// fact reads facts.yml, which NAPALM's Junos cases have in place of the answers that such facts come from.
func (r recording) fact(name string) string {
	text, _ := r.read("facts", ".yml") // without the file there are none
	for _, m := range scrape.Text(text).All(`^(\w+): *(.*)`) {
		if m[1] == name {
			return m[2]
		}
	}
	return ""
}

// absentFacts names the facts of a Junos device that nothing in the recording tells.
func (r recording) absentFacts() (absent []string) {
	for _, f := range []struct{ name, operation, fact string }{
		{"hostname", "get-software-information", "hostname"}, {"model", "get-software-information", "model"},
		{"os_version", "get-software-information", "version"}, {"fqdn", "get-configuration", ""},
		{"serial_number", "get-chassis-inventory", ""}, {"uptime", "get-system-uptime-information", ""},
	} {
		if _, err := r.read(f.operation, ".xml"); err != nil && r.fact(f.fact) == "" {
			absent = append(absent, f.name)
		}
	}
	return absent
}
