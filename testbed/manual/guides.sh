# shellcheck shell=bash
# The stage on which the guides' blocks run: what a reader has at hand before a
# guide begins. The functions of testbed/conform/helpers.sh are loaded too.

# shown PATTERN: the last block printed it.
shown() { grep -q -e "$1" /run/shown; }

# on MACHINE COMMAND...: runs with that machine's own /var/lib and /etc/salt.
on() {
	mkdir -p "/run/machines/$1/lib" "/run/machines/$1/salt" /etc/salt
	# shellcheck disable=SC2016
	unshare --mount bash -c 'mount --bind "$0/lib" /var/lib && mount --bind "$0/salt" /etc/salt && exec "$@"' "/run/machines/$1" "${@:2}"
}

# systemctl stands in for systemd, which here has only Salt's master.
systemctl() {
	case "$1 $2" in
	'start salt-master') start salt "$SALT/bin/salt-master" ;;
	'stop salt-master') stop salt ;;
	'disable --now') ;;
	*) return 1 ;;
	esac
}

tree() {
	mkdir -p /srv/salt /srv/pillar
	echo "base: {'*': [motd]}" | tee /srv/salt/top.sls >/srv/pillar/top.sls
	echo '/srv/motd: {file.managed: [contents_pillar: motd]}' >/srv/salt/motd.sls
	echo 'motd: welcome' >/srv/pillar/motd.sls
}

dev_up() {
	start dev brine dev
	export SALT_CONFIG_DIR=$PWD/brine-dev
	git config --global user.name ops
	git config --global user.email ops@example.com
	within 60 grep -q 'Brine is running' /run/dev.log
}

dropin_up() { tree && start master brine salt-master && within 60 brine status; }
master_up() { start master1 brine master --data /var/lib/brine --listen 192.0.2.11 && within 60 brine status; }
masters_are() { brine status --json | jq -e "[.masters[] | select(.up)] | length == $1"; }

third_master() {
	# shellcheck disable=SC2016
	start master3 bash -c 'on master3 brine master --data /var/lib/brine --listen 192.0.2.13 --join "$TOKEN3"'
	within 60 masters_are 3
}

# salt_up: a real salt-master, with the stock minion web1.
salt_up() {
	tree && mkdir -p /etc/salt
	printf '%s\n' 'interface: 127.0.0.1' 'worker_threads: 3' 'auto_accept: true' 'enable_fqdns_grains: false' "brine_python: $SALT/bin/python" >/etc/salt/master
	printf '%s\n' 'id: web1' 'master: 127.0.0.1' 'enable_fqdns_grains: false' 'acceptance_wait_time: 1' >/etc/salt/minion
	systemctl start salt-master
	start web1 "$SALT/bin/salt-minion"
	within 120 test -f /var/cache/salt/master/grains/web1.p
}

# stock_salt ARGS...: Salt's own command, which is too costly to be tried without a pause.
stock_salt() { sleep 3 && "$SALT/bin/salt" "$@"; }

router_at() {
	router_up
	start sshd22 /usr/sbin/sshd -D -f /dev/null -h /srv/hostkey -o "ListenAddress=$1" -o SetEnv=VTYSH_PAGER=cat
	within 10 ssh-keyscan "$1"
}
