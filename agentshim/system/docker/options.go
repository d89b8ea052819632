package docker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// option is an argument of a container.
type option struct {
	names   string // Salt's, with its aliases
	field   string // the API's, as SECTION.FIELD
	convert func(any) (any, error)
}

func options() []option {
	return []option{
		{"command cmd", "Config.Cmd", toCommand},
		{"entrypoint", "Config.Entrypoint", toCommand},
		{"environment env", "Config.Env", toPairs("=")},
		{"labels label", "Config.Labels", toDict("=")},
		{"hostname", "Config.Hostname", toText},
		{"domainname", "Config.Domainname", toText},
		{"user", "Config.User", toText},
		{"working_dir workdir", "Config.WorkingDir", toText},
		{"tty", "Config.Tty", toBool},
		{"stdin_open interactive", "Config.OpenStdin", toBool},
		{"stop_signal", "Config.StopSignal", toText},
		{"stop_timeout", "Config.StopTimeout", toNumber},
		{"healthcheck", "Config.Healthcheck", toHealthcheck},
		{"ports expose", "Config.ExposedPorts", toExposed},
		{"volumes volume", "Config.Volumes", toSet},
		{"binds", "HostConfig.Binds", toBinds},
		{"volumes_from", "HostConfig.VolumesFrom", toList},
		{"tmpfs", "HostConfig.Tmpfs", toDict(":")},
		{"devices", "HostConfig.Devices", toDevices},
		{"port_bindings publish", "HostConfig.PortBindings", toBindings},
		{"publish_all_ports publish_all", "HostConfig.PublishAllPorts", toBool},
		{"network_mode", "HostConfig.NetworkMode", toText},
		{"links", "HostConfig.Links", toPairs(":")},
		{"extra_hosts", "HostConfig.ExtraHosts", toPairs(":")},
		{"dns", "HostConfig.Dns", toList},
		{"dns_search", "HostConfig.DnsSearch", toList},
		{"dns_opt dns_option", "HostConfig.DnsOptions", toList},
		{"restart_policy restart", "HostConfig.RestartPolicy", toRestartPolicy},
		{"auto_remove rm", "HostConfig.AutoRemove", toBool},
		{"init", "HostConfig.Init", toBool},
		{"privileged", "HostConfig.Privileged", toBool},
		{"read_only", "HostConfig.ReadonlyRootfs", toBool},
		{"cap_add", "HostConfig.CapAdd", toList},
		{"cap_drop", "HostConfig.CapDrop", toList},
		{"group_add", "HostConfig.GroupAdd", toList},
		{"security_opt security_opts", "HostConfig.SecurityOpt", toList},
		{"sysctls sysctl", "HostConfig.Sysctls", toDict("=")},
		{"ulimits ulimit", "HostConfig.Ulimits", toUlimits},
		{"pid_mode", "HostConfig.PidMode", toText},
		{"ipc_mode ipc", "HostConfig.IpcMode", toText},
		{"userns_mode user_ns_mode", "HostConfig.UsernsMode", toText},
		{"runtime", "HostConfig.Runtime", toText},
		{"mem_limit memory", "HostConfig.Memory", toBytes},
		{"memswap_limit memory_swap", "HostConfig.MemorySwap", toBytes},
		{"shm_size", "HostConfig.ShmSize", toBytes},
		{"cpu_shares", "HostConfig.CpuShares", toNumber},
		{"cpu_period", "HostConfig.CpuPeriod", toNumber},
		{"cpu_quota", "HostConfig.CpuQuota", toNumber},
		{"cpuset_cpus cpuset", "HostConfig.CpusetCpus", toText},
		{"pids_limit", "HostConfig.PidsLimit", toNumber},
		{"oom_score_adj", "HostConfig.OomScoreAdj", toNumber},
		{"log_driver", "HostConfig.LogConfig", func(v any) (any, error) { return value.MapOf("Type", value.Str(v)), nil }},
		{"log_opt", "HostConfig.LogConfig", func(v any) (any, error) { return value.MapOf("Config", dictOf(v, "=")), nil }},
	}
}

// translate gives the API's fields, by SECTION.FIELD, for a container's arguments.
func translate(args *value.Map) (*value.Map, error) {
	all, fields := options(), &value.Map{}
	for name, v := range args.All() {
		i := slices.IndexFunc(all, func(o option) bool { return slices.Contains(strings.Fields(o.names), value.Str(name)) })
		if i < 0 {
			return nil, fmt.Errorf("the argument '%s' is not supported; docs/reference/containers.md lists those that are", value.Str(name))
		} else if v == nil {
			continue
		}
		converted, err := all[i].convert(v)
		if err != nil {
			return nil, fmt.Errorf("in '%s', %w", value.Str(name), err)
		}
		merge(fields, all[i].field, value.From(converted))
	}
	if bound := fields.Map("HostConfig.PortBindings"); bound != nil {
		exposed, _ := toSet(value.Tuple(bound.Keys()))
		merge(fields, "Config.ExposedPorts", exposed)
	}
	return fields, nil
}

// merge sets a field or, if two arguments share it, adds to it.
func merge(fields *value.Map, field string, v any) {
	if more, ok := v.(*value.Map); ok && fields.Map(field) != nil {
		fields.Map(field).Update(more)
	} else {
		fields.Set(field, v)
	}
}

func toText(v any) (any, error) { return value.Str(v), nil }
func toBool(v any) (any, error) { return value.Truthy(v), nil }
func toList(v any) (any, error) { return funcs.Words(v), nil }

func toNumber(v any) (any, error) {
	n, err := strconv.ParseInt(value.Str(v), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("'%s' is no whole number", value.Str(v))
	}
	return n, nil
}

func toBytes(v any) (any, error) {
	text := strings.TrimSuffix(strings.ToLower(value.Str(v)), "b")
	digits := strings.TrimRight(text, "kmg")
	shift, known := map[string]int{"": 0, "k": 10, "m": 20, "g": 30}[text[len(digits):]]
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || !known {
		return nil, fmt.Errorf("'%s' is no size, such as 512m", value.Str(v))
	}
	return int64(n * float64(int64(1)<<shift)), nil
}

func toCommand(v any) (any, error) {
	if _, isList := value.Items(v); isList {
		return value.Strings(v), nil
	}
	return proc.Split(value.Str(v))
}

func toSet(v any) (any, error) {
	set := &value.Map{}
	for _, item := range funcs.Words(v) {
		set.Set(item, &value.Map{})
	}
	return set, nil
}

// dictOf reads a dict, or a list of dicts and of texts with a separator, as texts by name.
func dictOf(v any, separator string) *value.Map {
	dict := &value.Map{}
	if _, isText := v.(string); isText {
		v = value.From(funcs.Words(v))
	}
	for _, item := range value.Listed(v) {
		pairs, isDict := item.(*value.Map)
		if !isDict {
			key, text, _ := strings.Cut(value.Str(item), separator)
			dict.Set(key, text)
		}
		for key, text := range pairs.All() {
			dict.Set(value.Str(key), value.Text(text))
		}
	}
	return dict
}

func toDict(separator string) func(any) (any, error) {
	return func(v any) (any, error) { return dictOf(v, separator), nil }
}

func toPairs(separator string) func(any) (any, error) {
	return func(v any) (any, error) {
		var pairs []string
		for key, text := range dictOf(v, separator).All() {
			pairs = append(pairs, value.Str(key)+separator+value.Str(text))
		}
		slices.Sort(pairs)
		return pairs, nil
	}
}

func toBinds(v any) (any, error) {
	byPath, isDict := v.(*value.Map)
	if !isDict {
		return funcs.Words(v), nil
	}
	var binds []string
	for path := range byPath.All() {
		bind, mode := byPath.Map(value.Str(path)), "rw"
		if bind.Text("bind") == "" {
			return nil, fmt.Errorf("%s needs a dict with the key bind", value.Str(path))
		} else if bind.Has("mode") {
			mode = bind.Text("mode")
		} else if value.Truthy(bind.Get("ro")) {
			mode = "ro"
		}
		binds = append(binds, value.Str(path)+":"+bind.Text("bind")+":"+mode)
	}
	return binds, nil
}

func toDevices(v any) (any, error) {
	var devices []any
	for _, item := range funcs.Words(v) {
		parts := strings.SplitN(item, ":", 3)
		parts = append(parts, []string{parts[0], "rwm"}[len(parts)-1:]...)
		devices = append(devices, value.MapOf("PathOnHost", parts[0], "PathInContainer", parts[1], "CgroupPermissions", parts[2]))
	}
	return devices, nil
}

func toRestartPolicy(v any) (any, error) {
	if v == false { // YAML's reading of no
		v = "no"
	}
	name, count, limited := strings.Cut(value.Str(v), ":")
	if !limited {
		count = "0"
	}
	n, err := toNumber(count)
	return value.MapOf("Name", name, "MaximumRetryCount", n), err
}

func toUlimits(v any) (any, error) {
	var limits []any
	for _, item := range funcs.Words(v) {
		name, text, _ := strings.Cut(item, "=")
		bounds := strings.SplitN(text, ":", 2)
		soft, errSoft := toNumber(bounds[0])
		hard, errHard := toNumber(bounds[len(bounds)-1])
		if errSoft != nil || errHard != nil {
			return nil, fmt.Errorf("'%s' must have the form NAME=SOFT or NAME=SOFT:HARD", item)
		}
		limits = append(limits, value.MapOf("Name", name, "Soft", soft, "Hard", hard))
	}
	return limits, nil
}

func toHealthcheck(v any) (any, error) {
	check := &value.Map{}
	for _, item := range value.Listed(v) {
		given, isDict := item.(*value.Map)
		if !isDict {
			return nil, fmt.Errorf("'%s' is no dict of test, interval and their kin", value.Str(item))
		}
		for key, setting := range given.All() {
			name := strings.ToLower(strings.ReplaceAll(value.Str(key), "_", ""))
			field := map[string]string{"test": "Test", "interval": "Interval", "timeout": "Timeout", "retries": "Retries", "startperiod": "StartPeriod"}[name]
			if line, isText := setting.(string); isText && field == "Test" {
				setting = value.NewList("CMD-SHELL", line)
			}
			if check.Set(field, setting); field == "" {
				return nil, fmt.Errorf("the key '%s' is not supported", value.Str(key))
			}
		}
	}
	return check, nil
}
