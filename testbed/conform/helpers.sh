# shellcheck shell=bash
# Shell functions that every step of a case can call.

# call FUNCTION ARGS...: the function's return, as JSON.
call() { salt-call --local --retcode-passthrough --out=json "$@" | jq .local; }

# states: turns a state return into [id, function, result, changes] lines in the order run.
# Comments are left out, and a list of errors becomes ["error"]: Brine words those itself.
states() {
	jq -c 'if type == "object" then to_entries | sort_by(.value.__run_num__)[]
		| (.key | split("_|-")) as $k | [$k[1], $k[0] + "." + $k[-1], .value.result, .value.changes]
		else ["error"] end'
}

# apply SLS ARGS...: a masterless state.apply, through states.
apply() { call state.apply "$@" | states; }

# within SECONDS COMMAND...: repeats the command, quietly, until it succeeds.
within() {
	local end=$((SECONDS + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		((SECONDS < end)) || return 1
		sleep 0.2
	done
}

# start NAME COMMAND... and stop NAME: a daemon, logging to /run/NAME.log.
start() { setsid "${@:2}" >>"/run/$1.log" 2>&1 & echo $! >"/run/$1.pid"; }
stop() { kill -KILL -- "-$(cat "/run/$1.pid")" && within 10 stopped "$1"; }
stopped() { ! kill -0 -- "-$(cat "/run/$1.pid")"; }

start_minion() { start "$1" "minion-$1" -c "/etc/salt/minions/$1"; }
pending() { salt-key -l pre --out=json | jq -e ".minions_pre | length == $1"; }
answering() { salt -t 5 --static --out=json '*' test.ping | jq -e "map(select(. == true)) | length == $1"; }

fleet_up() {
	start master salt-master
	for id in web1 web2 db1; do start_minion $id; done
	within 55 pending 3 && salt-key -y -A >/dev/null && within 55 answering 3 || ! tail /run/*.log
}

# What follows is for testdata/brine. Variables kept with `remember` reach later steps.
remember() { for pair; do printf 'export %q\n' "$pair" >>/run/env; export "${pair?}"; done; }
# shellcheck source=/dev/null
[ ! -f /run/env ] || . /run/env

# submit ARGS...: starts a job with salt --async and keeps its id in JID.
submit() { remember "JID=$(salt --async "$@" | grep -oE '[0-9]{20}')"; }
job() { brine job show "$JID" --json; }
target_is() { job | jq -e --arg id "$1" --arg state "$2" '.targets[$id].state == $state'; }

# Three masters here; a relay and the minions in the namespace `site`, behind one link.
in_site() { ip netns exec site "$@"; }
use_master() { remember "BRINE_URL=unix:/srv/m$1/api.sock"; }
start_master() { start "m$1" brine master --data "/srv/m$1" --listen "192.0.2.1$1" "${@:2}"; }
start_relay() { start relay ip netns exec site brine relay --data /srv/relay --listen 127.0.0.1 "$@"; }
start_in_site() { start "$1" ip netns exec site "minion-$1" -c "/etc/salt/minions/$1"; }
leader() { brine status --json | jq -er '.masters[] | select(.leader).address | capture("192.0.2.1(?<n>.)").n'; }
link_up() { in_site nft flush ruleset; }
link_down() { # [MATCH]: silently drops everything, or what matches, in both directions
	in_site nft "add table inet t
		add chain inet t i { type filter hook input priority 0; }
		add chain inet t o { type filter hook output priority 0; }
		add rule inet t i iifname wan ${1:-} drop
		add rule inet t o oifname wan ${1:-} drop"
}
site_up() {
	ip netns add site
	ip link add wan type veth peer name wan netns site
	for n in 1 2 3; do ip addr add "192.0.2.1$n/24" dev wan; done
	ip link set wan up
	in_site sh -c 'ip addr add 192.0.2.2/24 dev wan; ip link set wan up; ip link set lo up'
}
mesh_up() {
	site_up && start_master 1 && use_master 1 && within 20 leader || ! tail /run/*.log || return
	for n in 2 3; do start_master $n --join "$(brine token create master)"; done
	start_relay --join "$(brine token create relay --site lab)"
	for id in web1 web2 db1; do start_in_site $id; done
	within 40 pending 3 && salt-key -y -A >/dev/null && within 40 answering 3 || ! tail /run/*.log
}

# FRR behind sshd on port 2222, for the user ops with the password lab-only.
router() { vtysh -c 'show running-config'; }
router_up() {
	mkdir -p /run/sshd /run/frr && chown frr:frr /run/frr
	useradd --create-home --shell /usr/bin/vtysh --groups frrvty --password "$(openssl passwd -6 lab-only)" ops
	/usr/lib/frr/zebra -d -P 0 &>/dev/null && /usr/lib/frr/staticd -d -P 0 &>/dev/null
	ssh-keygen -q -t ed25519 -N '' -f /srv/hostkey
	start sshd /usr/sbin/sshd -D -f /dev/null -h /srv/hostkey -o ListenAddress=127.0.0.1:2222 -o SetEnv=VTYSH_PAGER=cat
	within 10 router
}
