package compose

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
)

// carried lists the keys that the converter reads, or writes a note of its own about. Any other that
// is set gets a note from here, so that a key which Compose gains later is not lost in silence.
var carried = sync.OnceValue(func() []string {
	return strings.Fields(`
		name image build pull_policy platform entrypoint command working_dir environment env_file stdin_open tty
		profiles restart scale stop_grace_period healthcheck labels label_file annotations extends
		depends_on.condition depends_on.required links container_name hostname network_mode networks.aliases
		ports.target ports.published ports.protocol ports.app_protocol ports.host_ip ports.mode expose extra_hosts dns_search dns_opt
		user group_add read_only privileged cap_add cap_drop security_opt pid
		mem_limit mem_reservation cpus gpus shm_size tmpfs configs secrets volumes_from
		volumes.type volumes.source volumes.target volumes.read_only volumes.consistency volumes.bind.create_host_path volumes.bind.selinux
		volumes.volume.subpath volumes.volume.nocopy volumes.tmpfs.size volumes.image
		deploy.mode deploy.replicas deploy.labels deploy.restart_policy.condition
		deploy.resources.limits.cpus deploy.resources.limits.memory
		deploy.resources.reservations.cpus deploy.resources.reservations.memory deploy.resources.reservations.devices
		post_start.command pre_stop.command pre_start per_replica`)
})

var cures = map[string]string{
	"logging":                "have the cluster collect what the pods print; `berth logs` shows it",
	"develop":                "keep the Compose file for local work",
	"attach":                 "`berth logs SERVICE` shows one service alone",
	"init":                   "start the command with an init such as tini, if it leaves children behind",
	"stop_signal":            "set STOPSIGNAL in the image",
	"ulimits":                "raise them in the entrypoint, if the nodes' are too low",
	"sysctls":                "write `security.sysctls`; the kubelet allows only some",
	"devices":                "ask a device plugin for them, under resources.limits",
	"dns":                    "have the cluster's DNS forward to those servers, or write dnsPolicy and dnsConfig",
	"runtime":                "write runtimeClass, with one that the cluster has",
	"ipc":                    "for more shared memory, mount {empty: {memory: true}} at /dev/shm",
	"external_links":         "call them by an address that the cluster reaches",
	"use_api_socket":         "have the program use the Kubernetes API, with `access`",
	"models":                 "run the model as a service, and pass its address in env",
	"ports.name":             "name the port under `ports`, if a route should go by name",
	"networks.ipv4_address":  "call the service by name",
	"networks.ipv6_address":  "call the service by name",
	"depends_on.restart":     "run `berth restart` when it should follow",
	"deploy.placement":       "label the nodes, and write `nodes` or `affinity`",
	"deploy.update_config":   "see the keys of `rollout`",
	"deploy.rollback_config": "nothing is needed: a failed deploy is rolled back",
}

func (w *workload) noteKeys() {
	var unused func(key string, v reflect.Value)
	unused = func(key string, v reflect.Value) {
		for v.Kind() == reflect.Pointer && !v.IsNil() && v.Elem().Kind() == reflect.Struct {
			v = v.Elem()
		}
		partly := key == "" || slices.ContainsFunc(carried(), func(c string) bool { return strings.HasPrefix(c, key+".") })
		switch kind := v.Kind(); {
		case v.IsZero(), slices.Contains(carried(), key), (kind == reflect.Map || kind == reflect.Slice) && v.Len() == 0:
		case key == "depends_on.restart" && w.source.written(w.section, w.from.Name, "depends_on") == nil: // implied by a link
		case !partly:
			w.note(key, diag.LeftOut, key+" is left out",
				cmp.Or(cures[key], "see whether `patch` or the cluster's own settings can do the same"))
		case kind == reflect.Struct:
			for field, value := range v.Fields() {
				if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); field.Anonymous {
					unused(key, value)
				} else if name != "-" && name != "" && name != "#extensions" {
					unused(strings.TrimPrefix(key+"."+name, "."), value)
				}
			}
		default:
			for _, item := range v.Seq2() {
				unused(key, item)
			}
		}
	}
	unused("", reflect.ValueOf(w.from))
	for _, hook := range w.from.PreStart {
		unused("", reflect.ValueOf(hook))
	}
}

// noteProjectKeys covers what is set beside the services.
func noteProjectKeys(d *draft.Draft, s *source, declared *catalog) {
	p := s.project
	note := func(message, cure string, path ...string) {
		d.Note(s.locate(path...), diag.LeftOut, message, cure)
	}
	for name, network := range p.Networks {
		if bool(network.External) || network.Internal || len(network.Ipam.Config)+len(network.DriverOpts) > 0 || network.Driver != "" && network.Driver != "bridge" {
			note("the settings of the network "+name+" are left out", "pods use the cluster's network; reach other apps as SERVICE.NAMESPACE", "networks", name)
		}
	}
	if len(p.Networks) > 1 {
		note("the networks no longer keep services apart", "list each service's callers under `allow`", "networks")
	}
	for name, volume := range p.Volumes {
		if !declared.has("claim", "volume "+name) {
			note("no service mounts the volume "+name+", so it is left out", "add it under claims if it is wanted", "volumes", name)
		} else if len(volume.DriverOpts)+len(volume.Labels) > 0 || volume.Driver != "" && volume.Driver != "local" {
			note("the driver, options and labels of the volume "+name+" are left out", "give its claim a `class` that does the same", "volumes", name)
		}
	}
	for section, names := range map[string][]string{"configs": sortedKeys(p.Configs), "secrets": sortedKeys(p.Secrets)} {
		for _, name := range names {
			origin := section + " " + name
			if !declared.has("config", origin) && !declared.has("secret", origin) {
				note(fmt.Sprintf("no service mounts %s, so it is left out", name), "add it under "+section+" if it is wanted", section, name)
			}
			for _, key := range []string{"driver", "driver_opts", "template_driver", "labels"} {
				if s.written(section, name, key).IsSet() {
					note(key+" is left out", "give "+name+" its final content", section, name, key)
				}
			}
		}
	}
}
