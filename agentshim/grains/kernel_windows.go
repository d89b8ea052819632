package grains

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/windows"
)

func (h *host) kernel(context.Context) {
	v := windows.RtlGetVersion()
	name, _ := os.Hostname()
	machine := os.Getenv("PROCESSOR_ARCHITECTURE")
	version := fmt.Sprintf("%d.%d.%d", v.MajorVersion, v.MinorVersion, v.BuildNumber)
	h.set("kernel", "Windows", "nodename", name, "kernelrelease", version, "kernelversion", version, "osversion", version)
	h.set("cpuarch", machine, "os", "Windows", "os_family", "Windows", "osfullname", "Windows", "init", "Windows")
	h.release(strconv.Itoa(int(v.MajorVersion)))
}
