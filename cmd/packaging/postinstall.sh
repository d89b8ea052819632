#!/bin/sh
# Starts and restarts nothing: masters are restarted one at a time, and an agent may be running this very upgrade.
set -e
if [ -e /usr/lib/sysusers.d/brine.conf ] && command -v systemd-sysusers >/dev/null; then
	systemd-sysusers /usr/lib/sysusers.d/brine.conf
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
