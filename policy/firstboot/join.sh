#!/bin/sh
# Joins this machine to Brine. It holds a token: keep it secret.
# The machine's id is $BRINE_ID, or else the one that it has, or else its full name.
set -eu

# VARIABLES
: "${enrollment?}" "${token?}" "${config?}" "${software?}" "${sha256?}"

fail() {
	echo "brine: $*" >&2
	exit 1
}
has() { command -v "$1" >/dev/null 2>&1; }
digest() { sha256sum | cut -d ' ' -f 1; }

fetch() {
	[ -n "$download" ] || fail "$program is not installed: put it in the image, or give the enrollment a download"
	if has curl; then curl -fsSL --retry 5 -o "$1" -- "$download"; else wget -q -O "$1" -- "$download"; fi ||
		fail "cannot fetch $download"
	[ "$(digest <"$1")" = "$sha256" ] || fail "$download does not have the enrollment's sha256"
}

configure() {
	id=${BRINE_ID:-$(cat /etc/salt/minion_id 2>/dev/null || hostname -f 2>/dev/null || uname -n)}
	nonce=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
	proof=$(printf %s "$token:$id:$nonce" | digest)
	mkdir -p /etc/salt/minion.d
	touch /etc/salt/minion
	printf '%s\n' "$id" >/etc/salt/minion_id
	printf '%s\n  brine_ticket: "%s"\n' "$config" "$enrollment:$nonce:$proof" >/etc/salt/minion.d/brine.conf
}

install_program() {
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	if [ "$software" = agent ]; then
		fetch "$work/agent"
		mkdir -p /usr/local/bin
		install -m 755 "$work/agent" /usr/local/bin/brine-agent
	elif [ -z "$download" ] && has apt-get; then
		apt-get -q update && DEBIAN_FRONTEND=noninteractive apt-get -qy -o Dpkg::Options::=--force-confold install salt-minion
	elif [ -z "$download" ] && has dnf; then
		dnf -qy install salt-minion
	else
		fetch "$work/installer"
		sh "$work/installer"
	fi
}

start() {
	if [ ! -d /run/systemd/system ]; then
		echo "brine: there is no systemd, so $program will not start again after a reboot" >&2
		mkdir -p /var/log/salt
		nohup "$program" -c /etc/salt </dev/null >"/var/log/salt/$program.out" 2>&1 &
		sleep 2
		kill -0 $! 2>/dev/null || fail "$program stopped at once: $(tail -n 5 "/var/log/salt/$program.out")"
		return
	fi
	if [ "$software" = agent ] && ! systemctl cat brine-agent >/dev/null 2>&1; then
		cat >/etc/systemd/system/brine-agent.service <<-EOF
			[Unit]
			Description=Brine agent
			After=network-online.target
			Wants=network-online.target

			[Service]
			ExecStart=$(command -v brine-agent) -c /etc/salt
			Restart=always
			KillMode=process

			[Install]
			WantedBy=multi-user.target
		EOF
		systemctl daemon-reload
	fi
	systemctl enable "$program"
	systemctl restart --no-block "$program"
}

[ "$(id -u)" = 0 ] || fail "run this as root"
PATH=$PATH:/usr/local/bin
program=salt-minion
[ "$software" = minion ] || program=brine-agent
configure
has "$program" || install_program
has "$program" || fail "$program could not be installed: add its repository to the image, or give the enrollment a download"
start
echo "brine: $id is joining by the enrollment $enrollment"
