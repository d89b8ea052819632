package grains

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
)

// distribution derives the os* grains from os-release(5).
func (h *host) distribution() {
	info := assignments(cmp.Or(h.read("etc/os-release"), h.read("usr/lib/os-release")))
	fullName := cmp.Or(info["NAME"], "Linux")
	name := osName(info["ID"], fullName)
	family := osFamily(append([]string{info["ID"]}, strings.Fields(info["ID_LIKE"])...), name)
	codename := cmp.Or(info["VERSION_CODENAME"], info["PRETTY_NAME"])
	if _, rest, ok := strings.Cut(info["VERSION"], "("); ok && info["VERSION_CODENAME"] == "" && slices.Contains([]string{"Rocky", "AlmaLinux", "RedHat"}, name) {
		codename = strings.TrimSuffix(rest, ")")
	}
	h.set("lsb_distrib_id", fullName, "lsb_distrib_release", info["VERSION_ID"], "lsb_distrib_codename", codename)
	for key, text := range assignments(h.read("etc/lsb-release")) {
		h.set("lsb_"+strings.ToLower(key), text)
	}
	if fullName == "openSUSE Leap" {
		fullName = "Leap"
	}
	h.set("os", name, "os_family", family, "osfullname", fullName, "oscodename", codename)
	h.release(info["VERSION_ID"])
	if family == "Debian" {
		native, _, _ := strings.Cut(h.read("var/lib/dpkg/arch"), "\n")
		machine := h.grains.Text("cpuarch")
		h.set("osarch", cmp.Or(native, debianArch(machine), machine))
	}
}

// release sets the grains that follow from the system's version.
func (h *host) release(version string) {
	h.set("osrelease", version)
	if version == "" {
		return
	}
	parts := numbered(version)
	h.set("osrelease_info", value.Tuple(parts))
	if major, ok := parts[0].(int64); ok {
		h.set("osmajorrelease", major)
	}
	name, number := h.grains.Text("osfullname"), value.Str(parts[0])
	switch short := h.grains.Text("os"); short {
	case "Debian", "Raspbian", "AlmaLinux":
		name = short
	case "Ubuntu", "Pop", "NixOS":
		number = version
	}
	h.set("osfinger", name+"-"+number)
}

// numbered splits a version at its dots, and reads the parts that are numbers.
func numbered(version string) []any {
	var parts []any
	for part := range strings.SplitSeq(version, ".") {
		if n, err := strconv.ParseInt(part, 10, 64); err == nil {
			parts = append(parts, n)
		} else {
			parts = append(parts, part)
		}
	}
	return parts
}

func assignments(text string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if key, quoted, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(key, "#") {
			words, _ := proc.Split(quoted)
			found[key] = strings.Join(words, " ")
		}
	}
	return found
}

func osName(id, fullName string) string {
	switch id {
	case "rhel":
		return "RedHat"
	case "ol":
		return "OEL"
	case "linuxmint":
		return "Mint"
	case "pop":
		return "Pop"
	case "almalinux":
		return "AlmaLinux"
	case "alinux":
		return "Alinux"
	case "photon":
		return "VMware Photon OS"
	case "sles", "sled", "sles_sap", "sle-micro", "opensuse", "opensuse-leap", "opensuse-tumbleweed":
		return "SUSE"
	}
	return strings.NewReplacer(" GNU/Linux", "", " Linux", "").Replace(fullName)
}

func osFamily(ids []string, name string) string {
	for _, id := range ids {
		switch id {
		case "debian", "ubuntu":
			return "Debian"
		case "rhel", "fedora", "centos", "amzn", "photon", "openEuler", "altlinux":
			return "RedHat"
		case "suse", "sles", "opensuse":
			return "Suse"
		case "arch":
			return "Arch"
		case "gentoo":
			return "Gentoo"
		}
	}
	return name
}

func debianArch(machine string) string {
	return map[string]string{"x86_64": "amd64", "aarch64": "arm64", "armv7l": "armhf", "armv6l": "armhf", "i686": "i386", "ppc64le": "ppc64el"}[machine]
}
