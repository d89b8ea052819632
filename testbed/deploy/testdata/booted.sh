#!/bin/bash
# Installs, upgrades and removes the packages beside it, on a fresh Debian with systemd and no network.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
cd "$(dirname "$0")"
export DEBIAN_FRONTEND=noninteractive
logs() { tail -n 20 /srv/*.log; journalctl --no-pager -n 40 -u 'brine*'; }
quietly() { "$@" >>/srv/tools.log 2>&1; }
running() { systemctl list-units --plain --no-legend --state=active 'brine*' | cut -d. -f1 | xargs; }
pids() { systemctl show --value -p MainPID brine-salt-master brine-agent; }
kept() { find /etc/salt /var/lib/brine -type f \( -path "/etc/*" -o -name "*.db" -o -name identity.json \) | sort; }

quietly apt-get install -y --no-install-recommends ./brine.deb ./brine-agent.deb
expect "installing starts nothing" "" "$(running)"
expect "systemd finds no fault in the units" "" "$(systemd-analyze verify --man=no /usr/lib/systemd/system/brine*.service 2>&1)"
expect "the program has the package's version" "v$(dpkg-query -W -f '${Version}' brine | tr '~' -)" "$(brine version | cut -d' ' -f2)"

write_state
mkdir -p /etc/salt
printf 'master: 127.0.0.1\nid: web1\n' >/etc/salt/minion
quietly systemctl enable --now brine-salt-master brine-agent
accept web1
works "the .deb's drop-in" web1

# A stand-in, with the name and a file of Salt's package.
mkdir -p salt-master/DEBIAN salt-master/usr/bin && touch salt-master/usr/bin/salt
printf 'Package: salt-master\nVersion: 3008\nArchitecture: all\nMaintainer: ops\nDescription: stand-in\n' >salt-master/DEBIAN/control
quietly dpkg-deb --build salt-master
quietly dpkg -i salt-master.deb
expect "Salt's names conflict with its package" "brine-salt conflicts with salt-master" "$(dpkg -i brine-salt.deb 2>&1 | grep -o 'brine-salt conflicts.*')"
quietly apt-get install -y --no-install-recommends ./brine-salt.deb ./brine-salt-call.deb
expect "salt works by its name" "web1: True" "$(salt --out=txt web1 test.ping)"
expect "salt-call is the agent's" "local: web1" "$(salt-call --out=txt grains.get id)"
for tool in salt-key salt-run salt-cp salt-ssh salt-api salt-master; do
	expect "$tool is there, with its page" "$tool" "$(test -s "/usr/share/man/man1/$tool.1.gz" && "$tool" --version | cut -d' ' -f1)"
done

completed() {
	bash -c '. /usr/share/bash-completion/bash_completion; . "/usr/share/bash-completion/completions/$1"
		COMP_WORDS=("$@") COMP_CWORD=1 COMP_LINE="$*"; COMP_POINT=${#COMP_LINE}
		"$(complete -p "$1" | awk "{ print \$(NF-1) }")" "$1" "$2" "$1" 2>/dev/null; echo "${COMPREPLY[@]}"' bash "$@"
}
expect "bash completes a command and an option" "status --finger-all" "$(completed brine statu) $(completed salt-key --finger-a)"

before=$(pids)
quietly dpkg -i brine.deb brine-agent.deb
expect "an upgrade restarts nothing" "$before" "$(pids)"
systemctl restart brine-salt-master brine-agent
within 60 answers web1
expect "the jobs from before it are kept" true "$(brine job list --json | grep -q state.apply && echo true)"

before=$(kept)
quietly apt-get purge -y brine brine-agent
expect "removing stops the services" "" "$(running)"
expect "removing leaves no program or unit" "" "$(find /usr/bin /usr/lib/systemd /etc/systemd -name 'brine*' -o -name 'salt*')"
expect "removing keeps the data and the config" "$before" "$(kept)"

# Debian's rpm knows nothing of the /bin/sh that the scripts need.
quietly rpm --install --nodeps brine.rpm brine-agent.rpm
quietly systemctl enable --now brine-salt-master brine-agent
within 60 answers web1
works "the .rpm's drop-in, on that data," web1
before=$(pids)
quietly rpm --reinstall --nodeps brine.rpm brine-agent.rpm
expect "an upgrade by rpm restarts nothing" "$before" "$(pids)"
before=$(kept)
quietly rpm --erase brine brine-agent
expect "removing by rpm stops the services" "" "$(running)"
expect "removing by rpm keeps the data and the config" "$before" "$(kept)"

rm -r /var/lib/brine /etc/salt/pki /var/cache/salt
quietly apt-get install -y --no-install-recommends ./brine.deb ./brine-agent.deb
echo 'FLAGS="--listen 127.0.0.1"' >/etc/default/brine-master
quietly systemctl enable --now brine-master
within 60 brine status
echo "FLAGS=\"--join $(brine token create relay --site lab)\"" >/etc/default/brine-relay
quietly systemctl enable --now brine-relay brine-agent
accept web1
quietly brine publish /srv/salt --wait
works "a master and a relay apart" web1
expect "each has a user of its own" "brine brine-relay" "$(stat -c %U /var/lib/brine/api.sock /var/lib/brine-relay/spool.db | xargs)"
echo "done"
