#!/bin/bash
# Tests the import of devices and the netbox pillar against a real NetBox, and
# Ansible's reading of the inventory. `make netbox` runs it in namespaces of its
# own, with the folder of Brine's programs and the environment that has NetBox.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
salt_call=${SALT_ENVS:-$HOME/.cache/salt-envs}/3006/bin/salt-call
postgres=$(find /usr/lib/postgresql -maxdepth 2 -name bin | sort | tail -1)
PATH=$(realpath "$1"):$2/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
ip link set lo up

within() {
	local end=$((SECONDS + $1))
	until "${@:2}" >/dev/null 2>&1; do
		((SECONDS < end)) || return 1
		sleep 1
	done
}

# expect WHAT WANTED GOT
expect() {
	diff <(echo "$2") <(echo "$3") || { echo "FAIL: $1" && exit 1; }
	echo "ok: $1"
}

install -d -o postgres pg
runuser -u postgres -- sh -ec "$postgres/initdb -N -E UTF8 pg; $postgres/pg_ctl -D pg -o '-F -k $work/pg' -l pg/log -w start" >/dev/null
redis-server --bind 127.0.0.1 --save '' >redis.log &
export NETBOX_ROOT=$work
mkdir conf
cat >conf/configuration.py <<END
ALLOWED_HOSTS = ["127.0.0.1"]
DATABASES = {"default": {"NAME": "postgres", "USER": "postgres", "HOST": "127.0.0.1"}}
REDIS = {"tasks": {"HOST": "127.0.0.1"}, "caching": {"HOST": "127.0.0.1", "DATABASE": 1}}
SECRET_KEY = "$(netbox secret-key | tr -c 'a-z0-9' x)"
API_TOKEN_PEPPERS = {1: SECRET_KEY}
MAX_PAGE_SIZE = 10
ISOLATED_DEPLOYMENT = True
CENSUS_REPORTING_ENABLED = False
END
echo "making NetBox's database, which takes some minutes"
netbox migrate >migrate.log
netbox shell --no-imports --command "exec(open('$here/fill.py').read(), {})"
netbox runserver --noreload 127.0.0.1:8000 &>netbox.log &
within 300 curl -s 127.0.0.1:8000/api/

source="{api_url: 'http://127.0.0.1:8000/api', api_token: $(cat token.v1), api_query_result_limit: 2, virtual_machines: true,
  interfaces: true, interface_ips: true, connected_devices: true, proxy_return: false}"
mkdir etc pillar
common="root_dir: $work
pillar_roots: {base: [$work/pillar]}
ext_pillar: [netbox: $source]"
printf '%s\ninterface: 127.0.0.1\nbrine_site: oslo\nbrine_pillar_timeout: 600\n' "$common" >etc/master
printf '%s\nenable_fqdns_grains: false\n' "$common" >etc/minion
export SALT_CONFIG_DIR=$work/etc
brine salt-master 2>master.log &
master=$!
within 60 brine status

pillar() { brine salt-run --out=json pillar.show_pillar "$1" | jq -S .; }
for id in sw1 vm1 stranger; do
	expect "the pillar of $id is Salt's" "$("$salt_call" --local --id "$id" --out=json pillar.raw 2>/dev/null | jq -S .local)" "$(pillar "$id")"
done
expect "every page of interfaces is read" "5" "$(pillar sw1 | jq '.netbox.interfaces | length')"

import() { brine device import --netbox http://127.0.0.1:8000 --json "$@" 2>&1; }
expect "every page of devices is imported" "25" "$(NETBOX_TOKEN=$(cat token.v2) import --filter role=switch | jq length)"
expect "a wrong token is named" "403 Forbidden" "$(NETBOX_TOKEN=wrong import | grep -o '403 Forbidden')"

printf '#!/bin/sh\nexec brine inventory "$@"\n' | install /dev/stdin brine.sh
expect "Ansible reads the inventory" "25" "$(ansible-inventory -i brine.sh --list </dev/null 2>ansible.log | jq '.site_oslo.hosts | length')"

kill "$master" && wait "$master"
sed -i 's/proxy_return: false/proxy_username: ops/' etc/master
brine salt-master 2>master.log &
within 60 brine status
expect "proxy comes from the platform and the address" '{"driver":"eos","host":"192.0.2.1","proxytype":"napalm","username":"ops"}' "$(pillar sw1 | jq -c .proxy)"
