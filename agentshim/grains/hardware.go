package grains

import (
	"cmp"
	"context"
	"io/fs"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/brinemesh/brine/internal/value"
)

func (h *host) hardware(ctx context.Context) {
	h.set("num_cpus", runtime.NumCPU())
	if !h.exists("proc/cpuinfo") {
		if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
			h.set("mem_total", memory.Total>>20)
		}
		return
	}
	h.processors()
	h.memory()
	h.disks()
	h.cards()
	h.firmware()
	h.virtual()
}

func (h *host) processors() {
	count, model, flags := 0, "Unknown", ""
	for line := range strings.Lines(h.read("proc/cpuinfo")) {
		key, text, _ := strings.Cut(line, ":")
		switch strings.TrimSpace(key) {
		case "processor":
			count++
		case "vendor_id", "model name", "cpu":
			model = strings.TrimSpace(text)
		case "flags", "Features":
			flags = text
		}
	}
	h.set("cpu_model", model, "cpu_flags", strings.Fields(flags))
	if count > 0 {
		h.set("num_cpus", count)
	}
}

func (h *host) memory() {
	names := map[string]string{"MemTotal:": "mem_total", "SwapTotal:": "swap_total"}
	for line := range strings.Lines(h.read("proc/meminfo")) {
		if fields := strings.Fields(line); len(fields) > 1 && names[fields[0]] != "" {
			kib, _ := strconv.ParseInt(fields[1], 10, 64)
			h.set(names[fields[0]], kib/1024)
		}
	}
}

func (h *host) disks() {
	var disks, ssds []string
	devices, _ := fs.ReadDir(h.root, "sys/block")
	for _, device := range devices {
		dir := "sys/block/" + device.Name()
		if target, _ := fs.ReadLink(h.root, dir); strings.Contains(target, "/virtual/") {
			continue
		}
		disks = append(disks, device.Name())
		if h.read(dir+"/queue/rotational") == "0" {
			ssds = append(ssds, device.Name())
		}
	}
	h.set("disks", disks, "ssds", ssds)
}

// cards finds graphics and Fibre Channel adapters. A model is its PCI id, since
// names would take lspci, which is slow.
func (h *host) cards() {
	vendors := map[string]string{"0x10de": "nvidia", "0x1002": "amd", "0x8086": "intel", "0x1013": "cirrus logic", "0x15ad": "vmware", "0x102b": "matrox", "0x1a03": "aspeed"}
	gpus := &value.List{}
	devices, _ := fs.Glob(h.root, "sys/bus/pci/devices/*")
	for _, dir := range devices {
		if strings.HasPrefix(h.read(dir+"/class"), "0x03") {
			gpus.Items = append(gpus.Items, value.MapOf("vendor", cmp.Or(vendors[h.read(dir+"/vendor")], "unknown"),
				"model", "Device "+strings.TrimPrefix(h.read(dir+"/device"), "0x")))
		}
	}
	h.set("gpus", gpus, "num_gpus", len(gpus.Items), "fibre_channel_host", h.exists("sys/class/fc_host"))
}

func (h *host) firmware() {
	for _, field := range [][2]string{
		{"biosversion", "bios_version"}, {"biosvendor", "bios_vendor"}, {"biosreleasedate", "bios_date"},
		{"boardname", "board_name"}, {"productname", "product_name"}, {"manufacturer", "sys_vendor"},
		{"uuid", "product_uuid"}, {"serialnumber", "product_serial"},
	} {
		if text := h.read("sys/class/dmi/id/" + field[1]); text != "" {
			h.set(field[0], text)
		}
	}
	secure := h.read("sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")
	h.set("efi", h.exists("sys/firmware/efi/efivars"), "efi-secure-boot", strings.HasSuffix(secure, "\x01"))
}

func (h *host) virtual() {
	cgroups, manager := h.read("proc/1/cgroup"), h.read("run/systemd/container")
	maker := h.grains.Text("manufacturer") + " " + h.grains.Text("productname")
	switch {
	case h.exists(".dockerenv") || manager == "docker" || strings.Contains(cgroups, "/docker"):
		h.set("virtual", "container", "virtual_subtype", "Docker")
	case strings.HasPrefix(manager, "lxc") || strings.Contains(cgroups, ":/lxc"):
		h.set("virtual", "container", "virtual_subtype", "LXC")
	case h.exists("run/.containerenv"):
		h.set("virtual", "container", "virtual_subtype", "Podman")
	case manager != "":
		h.set("virtual", "container")
	case strings.Contains(maker, "VMware"):
		h.set("virtual", "VMware")
	case strings.Contains(maker, "VirtualBox"):
		h.set("virtual", "VirtualBox")
	case strings.Contains(maker, "Microsoft Corporation Virtual"):
		h.set("virtual", "VirtualPC")
	case strings.Contains(maker, "Amazon EC2"):
		h.set("virtual", "Nitro", "virtual_subtype", "Amazon EC2")
	case strings.Contains(maker, "Google Compute"):
		h.set("virtual", "gce")
	case h.read("sys/hypervisor/type") == "xen":
		h.set("virtual", "xen")
	case slices.Contains(value.Strings(h.grains.Get("cpu_flags")), "hypervisor"):
		h.set("virtual", "kvm")
	default:
		h.set("virtual", "physical")
	}
}
