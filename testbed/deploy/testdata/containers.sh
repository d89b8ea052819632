#!/bin/bash
# containers.sh BIN TOOLS: builds the image with Podman, and runs compose.yaml on it with Docker Compose, in a sandbox.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
repository=$(dirname "$0")/../../..
PATH=$1:$2/bin:$PATH
export HOME=/root DOCKER_HOST=unix:///run/engine.sock DOCKER_CONFIG=/srv/docker
compose() { docker-compose "$@" 2>>/srv/compose.log; }
logs() { tail -n 20 /srv/*.log; compose logs --tail 10; }

# The sandbox has no control groups, and no overlay of its own.
mount -t tmpfs tmpfs /sys/fs/cgroup
cat >/etc/containers/containers.conf <<END
[containers]
cgroups = "disabled"
default_ulimits = []
log_driver = "k8s-file"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
no_pivot_root = true
END
printf '[storage]\ndriver = "vfs"\nrunroot = "/run/containers"\ngraphroot = "/srv/containers"\n' >/etc/containers/storage.conf

mkdir -p /srv/brine/bin && cd /srv/brine
cp "$repository"/{Dockerfile,.dockerignore,compose.yaml} .
cp "$1"/brine{,-agent} bin
podman build -t localhost/brine . >/srv/build.log 2>&1
start engine podman system service -t 0 "$DOCKER_HOST"
within 60 compose ps

# `compose exec` cannot enter a container from within a sandbox, so the commands use the socket in its volume.
use() { export BRINE_URL=unix:/srv/containers/volumes/brine_$1/_data/api.sock; }
use master1
masters_up() { brine status --json | jq -e "[.masters[] | select(.up)] | length == $1"; }
compose up -d master1
within 60 brine status
cat >.env <<END
MASTER2_TOKEN=$(brine token create master)
MASTER3_TOKEN=$(brine token create master)
RELAY_TOKEN=$(brine token create relay --site lab)
END
compose up -d
within 90 masters_up 3
start agent brine-agent --master 172.30.45.21 --id web1
accept web1
expect "three masters in containers run a job" "web1: 42" "$(brine salt --out=txt web1 cmd.run 'expr 6 \* 7')"

compose stop master1
use master2
within 60 answers web1
echo "ok: two of them go on"

compose down
compose up -d
within 90 masters_up 3
within 60 answers web1
echo "ok: new containers take up the volumes"
