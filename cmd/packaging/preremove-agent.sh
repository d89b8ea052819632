#!/bin/sh
# Stops the package's services when it is removed: dpkg then says "remove", and rpm "0". Data and config stay.
set -e
case $1 in remove | 0) ;; *) exit 0 ;; esac
command -v systemctl >/dev/null || exit 0
set -- brine-agent.service
systemctl disable "$@"
if [ -d /run/systemd/system ]; then
	systemctl stop "$@"
fi
