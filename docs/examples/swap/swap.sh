#!/bin/sh
# brine-swap OLD NEW CACHEDIR SECONDS: stops one of salt-minion and brine-agent, and starts
# the other. If that has not connected after SECONDS, it starts the first again.
# shellcheck disable=SC2317 # patiently calls the functions
set -u
old=$1 new=$2 cachedir=$3 seconds=$4
mark=$cachedir/brine/connected

# patiently SECONDS COMMAND: repeats the command until it succeeds.
patiently() {
	end=$(($(date +%s) + $1))
	shift
	until "$@"; do
		[ "$(date +%s)" -lt "$end" ] || return 1
		sleep 1
	done
}

idle() { [ -z "$(ls -A "$cachedir/proc" 2>/dev/null)" ]; }

# The agent leaves its mark once a relay has answered it. A minion leaves none.
connected() { systemctl is-active --quiet "$new" && { [ "$new" = salt-minion ] || [ -e "$mark" ]; }; }

# Let the job that began this, and any other, end and return.
patiently 120 idle
sleep 3

# Until the end only the old one is enabled, so a reboot brings that back.
rm -f "$mark"
systemctl daemon-reload
if systemctl stop "$old" && systemctl start "$new" && patiently "$seconds" connected && systemctl enable "$new"; then
	systemctl disable "$old"
	echo "$new has taken over from $old"
else
	systemctl stop "$new"
	systemctl start "$old"
	echo "$new did not connect within $seconds s, so $old runs again; see journalctl -u $new" >&2
	exit 1
fi
