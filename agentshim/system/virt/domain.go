package virt

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

const maxDisks = 26

func errNoMachine(name string) error { return fmt.Errorf("there is no machine '%s'", name) }

// domain is the part of libvirt's XML that is read and written here.
type domain struct {
	XMLName xml.Name `xml:"domain"`
	Type    string   `xml:"type,attr"`
	Name    string   `xml:"name"`
	Memory  int      `xml:"memory"` // in KiB
	CPUs    int      `xml:"vcpu"`
	OS      struct {
		Arch string `xml:"arch,attr,omitempty"`
		Type string `xml:",chardata"`
	} `xml:"os>type"`
	Boot       []attributes `xml:"os>boot"`
	ACPI       *struct{}    `xml:"features>acpi"`
	Disks      []device     `xml:"devices>disk"`
	Interfaces []device     `xml:"devices>interface"`
}

type device struct {
	Type   string      `xml:"type,attr"`
	Device string      `xml:"device,attr,omitempty"`
	Source attributes  `xml:"source"`
	Target *attributes `xml:"target"`
	Driver *attributes `xml:"driver"`
	MAC    *attributes `xml:"mac"`
	Model  *attributes `xml:"model"`
}

// attributes are those of any of a device's elements.
type attributes struct {
	Type    string `xml:"type,attr,omitempty"`
	Dev     string `xml:"dev,attr,omitempty"`
	Bus     string `xml:"bus,attr,omitempty"`
	Address string `xml:"address,attr,omitempty"`
	File    string `xml:"file,attr,omitempty"`
	Pool    string `xml:"pool,attr,omitempty"`
	Volume  string `xml:"volume,attr,omitempty"`
	Network string `xml:"network,attr,omitempty"`
	Bridge  string `xml:"bridge,attr,omitempty"`
}

// String is what a source names.
func (a attributes) String() string {
	return cmp.Or(a.File, a.Dev, a.Network, a.Bridge, strings.TrimPrefix(a.Pool+"/"+a.Volume, "/"))
}

// domain gives a machine as it will next start.
func (h host) domain(name string) (d domain, _ error) {
	text, err := h.on(name, "dumpxml", "--inactive")
	if err != nil {
		return d, err
	}
	err = xml.Unmarshal([]byte(text), &d)
	return d, err
}

func (d domain) nics() *value.Map {
	nics := &value.Map{}
	for _, nic := range d.Interfaces {
		if nic.MAC != nil {
			nics.Set(nic.MAC.Address, value.MapOf("type", nic.Type, "mac", nic.MAC.Address, "source", value.MapOf(nic.Type, nic.Source.String())))
		}
	}
	return nics
}

// definition is a machine as Salt's arguments describe it.
type definition struct {
	machineArgs
	CPUs       int    `arg:"cpu" help:"Its processors."`
	Memory     int    `arg:"mem" help:"Its memory, in MiB."`
	Type       string `arg:"vm_type,keyword" default:"kvm" help:"The hypervisor, when it is defined."`
	OS         string `arg:"os_type,keyword" default:"hvm" help:"The kind of guest, likewise."`
	Arch       string `arg:"arch,keyword" help:"Its architecture, likewise."`
	Boot       string `arg:"boot_dev,keyword" default:"hd" help:"What it boots from, in order, likewise."`
	Disks      any    `arg:"disks,keyword" help:"Dicts of name, source_file (which must exist), pool, format, model and device."`
	Interfaces any    `arg:"interfaces,keyword" help:"Dicts of name, type (bridge or network), source, mac and model."`
	Seed       bool   `arg:"seed,keyword" help:"Must be False: no minion is installed in it."`
}

type diskArgs struct {
	Name   string `arg:"name" help:"A label."`
	File   string `arg:"source_file,required" help:"A path or, with pool, a volume."`
	Pool   string `arg:"pool" help:"A storage pool."`
	Format string `arg:"format" default:"qcow2" help:"That of the image."`
	Model  string `arg:"model" default:"virtio" help:"Its bus."`
	Device string `arg:"device" default:"disk" help:"disk or cdrom."`
}

type interfaceArgs struct {
	Name   string `arg:"name" help:"A label."`
	Type   string `arg:"type" default:"bridge" help:"bridge or network."`
	Source string `arg:"source,required" help:"The name of that."`
	MAC    string `arg:"mac" help:"Its address; libvirt chooses unless given."`
	Model  string `arg:"model" default:"virtio" help:"The card to emulate."`
}

func bindEach[A any](argument string, list any) (all []A, _ error) {
	for _, item := range value.Listed(list) {
		var bound A
		options, _ := item.(*value.Map)
		if err := funcs.Bind(&bound, funcs.ParamsOf(reflect.TypeFor[A]()), nil, options); err != nil {
			return nil, fmt.Errorf("in '%s', %w", argument, err)
		}
		all = append(all, bound)
	}
	return all, nil
}

func (a diskArgs) device(index int) device {
	prefix := cmp.Or(map[string]string{"virtio": "vd", "ide": "hd", "xen": "xvd"}[a.Model], "sd")
	d := device{Type: "file", Device: a.Device, Source: attributes{File: a.File}, Driver: &attributes{Type: a.Format},
		Target: &attributes{Dev: prefix + string(rune('a'+index)), Bus: a.Model}}
	if a.Pool != "" {
		d.Type, d.Source = "volume", attributes{Pool: a.Pool, Volume: a.File}
	}
	return d
}

func (a interfaceArgs) device() device {
	d := device{Type: a.Type, Source: attributes{Bridge: a.Source}, Model: &attributes{Type: a.Model}}
	if a.Type == "network" {
		d.Source = attributes{Network: a.Source}
	}
	if a.MAC != "" {
		d.MAC = &attributes{Address: a.MAC}
	}
	return d
}

func (a definition) domain() (domain, error) {
	d := domain{Type: a.Type, Name: a.Name, Memory: a.Memory << 10, CPUs: a.CPUs, ACPI: &struct{}{}}
	d.OS.Arch, d.OS.Type = a.Arch, a.OS
	for dev := range strings.FieldsSeq(a.Boot) {
		d.Boot = append(d.Boot, attributes{Dev: dev})
	}
	disks, badDisk := bindEach[diskArgs]("disks", a.Disks)
	for i, disk := range disks {
		d.Disks = append(d.Disks, disk.device(i))
	}
	nics, badNIC := bindEach[interfaceArgs]("interfaces", a.Interfaces)
	for _, nic := range nics {
		d.Interfaces = append(d.Interfaces, nic.device())
	}
	if a.Seed || len(disks) > maxDisks || slices.ContainsFunc(nics, func(n interfaceArgs) bool { return n.Type != "bridge" && n.Type != "network" }) {
		return d, fmt.Errorf("not supported are seed, more than %d disks, and other interfaces than bridge and network", maxDisks)
	}
	return d, cmp.Or(badDisk, badNIC)
}

// Check implements [state.Checker].
func (a definition) Check() error {
	_, err := a.domain()
	return err
}

func (a definition) create(h host) error {
	d, err := a.domain()
	if err == nil && (a.CPUs <= 0 || a.Memory <= 0) {
		err = fmt.Errorf("%w, and to define it takes cpu and mem", errNoMachine(a.Name))
	}
	if err != nil {
		return err
	}
	text, err := xml.Marshal(d)
	if err != nil {
		return err
	}
	return h.define(string(text))
}

type initArgs struct {
	definition
	Start bool `arg:"start,keyword" default:"true" help:"With False, only define it."`
}

func initMachine(c *funcs.Call, a initArgs) (any, error) {
	h := a.host(c)
	err := a.create(h)
	if err == nil && a.Start {
		_, err = h.on(a.Name, "start")
	}
	return true, err
}
