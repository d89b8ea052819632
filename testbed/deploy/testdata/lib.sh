# shellcheck shell=bash
# What the scripts here share. Each stops at its first failure.
set -Eeuo pipefail
trap '((BASH_SUBSHELL)) || fail "line $LINENO: $BASH_COMMAND"' ERR

# logs may be redefined, to show more after a failure.
logs() { tail -n 20 /srv/*.log 2>/dev/null; }

fail() {
	logs || true
	echo "FAIL: $1"
	exit 1
}

# within SECONDS COMMAND...: repeats the command, quietly, until it succeeds.
within() {
	local end=$((SECONDS + $1))
	until "${@:2}" >/dev/null 2>&1; do
		((SECONDS < end)) || fail "not within $1 s: ${*:2}"
		sleep 0.5
	done
}

# expect WHAT WANTED GOT
expect() {
	diff <(echo "$2") <(echo "$3") || fail "$1"
	echo "ok: $1"
}

# start NAME COMMAND...: a daemon, which ends with the sandbox.
start() { setsid "${@:2}" >"/srv/$1.log" 2>&1 </dev/null & }

is_pending() { brine salt-key --out=json | jq -e --arg id "$1" '.minions_pre | index($id)'; }
answers() { brine salt --out=json "$1" test.ping | jq -e '.[] == true'; }

# accept ID: lets a node in, and waits until it answers.
accept() {
	within 60 is_pending "$1"
	brine salt-key -y -a "$1" >/dev/null
	within 60 answers "$1"
}

# works WHAT ID: the node runs a job, and the state that write_state made.
works() {
	rm -f /srv/note
	expect "$1 runs a job" "$2: 42" "$(brine salt --out=txt "$2" cmd.run 'expr 6 \* 7')"
	brine salt -t 60 "$2" state.apply note >/srv/state.log
	expect "$1 runs a state" "made on $2" "$(cat /srv/note)"
}

write_state() {
	mkdir -p /srv/salt
	echo '/srv/note: {file.managed: [contents: made on {{ grains.id }}]}' >/srv/salt/note.sls
}
