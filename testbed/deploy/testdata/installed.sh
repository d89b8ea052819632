#!/bin/bash
# installed.sh BIN: the drop-in and an agent from that folder, in a sandbox.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
PATH=$1:$PATH
write_state
mkdir -p /etc/salt
start master brine salt-master
start agent brine-agent --master 127.0.0.1 --id web1
accept web1
works "what go installed" web1
