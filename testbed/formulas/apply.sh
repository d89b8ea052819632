#!/bin/bash
# Runs in a sandbox. Usage: apply.sh SALT_CALL TREE DEBS STATES PILLAR
# Applies a formula twice, and prints a line for each thing that came of it:
#   first RESULT CHANGED ID     each state of the first run
#   path NAME TYPE MODE ...     each file that it made or changed; "gone" each that it removed
#   package NAME VERSION        each package that it installed; "lost" each that it removed
#   second ...                  each state that failed or changed in the second run, and each file that did
set -euo pipefail
program=$1 tree=$2 debs=$3 states=$4 pillar=$5
export LANG=C.UTF-8 HOME=/root DEBIAN_FRONTEND=noninteractive

# No daemon starts: packages are forbidden to, and the init system is a stand-in that only remembers.
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d
rm -f /usr/bin/systemctl /bin/systemctl /usr/bin/systemd-run
mkdir -p /run/systemd/system /run/units /run/sshd
install /dev/stdin /usr/bin/systemctl <<'END'
#!/bin/bash
[[ $1 != --version ]] || exec echo 'systemd 252'
words=()
for word; do [[ $word == -* ]] || words+=("$word"); done
unit=/run/units/${words[1]%.service}
case ${words[0]} in
start | restart | reload | force-reload) touch "$unit.active" ;;
enable) touch "$unit.enabled" ;;
stop) rm -f "$unit.active" ;;
disable) rm -f "$unit.enabled" ;;
is-active) [[ -e $unit.active ]] && echo active || { echo inactive && exit 3; } ;;
is-enabled) [[ -e $unit.enabled ]] && echo enabled || { echo disabled && exit 1; } ;;
status) echo "Loaded: loaded" ;;
show) echo "LoadState=loaded" ;;
esac
END
printf '#!/bin/sh\necho N 3\n' | install /dev/stdin /usr/sbin/runlevel

# The downloaded packages are the only ones that can be installed.
rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /var/lib/apt/lists/* /etc/salt /var/cache/salt
mkdir -p /srv/apt /srv/salt /srv/pillar /etc/salt
echo 'APT::Install-Recommends "false";' >/etc/apt/apt.conf.d/lean
for deb in "$debs"/*.deb; do
	name=$(basename "${deb//%/_}")
	cp "$deb" "/srv/apt/$name"
	printf '%s\n' "$(dpkg-deb -f "$deb")" "Filename: ./$name" "Size: $(stat -c %s "$deb")" "SHA256: $(sha256sum <"$deb" | cut -c-64)" ''
done >/srv/apt/Packages
echo 'deb [trusted=yes] file:/srv/apt ./' >/etc/apt/sources.list
apt-get -qq update >&2

cp -r "$tree/." /srv/salt
[[ ! -d $tree/test/salt/default/states ]] || cp -r "$tree/test/salt/default/states/." /srv/salt
# Large Diffie-Hellman parameters take minutes. Salt itself fails if the uid is taken, and changes
# a known host on every run if its key is a placeholder, or lacks the fingerprint. Hashing is random.
sed -e 's/keysize: 2048/keysize: 512/; s/ uid: 1001/ uid: 1601/; s/hash_known_hosts: true/hash_known_hosts: false/; /^ *fingerprint: /d' \
	-e "/key: PUBLICKEY/{s/PUBLICKEY/AAAAC3NzaC1lZDI1NTE5AAAAI$(printf 'A%.0s' {1..43})/; n; s/ssh-rsa/ssh-ed25519/}" \
	"$tree/$pillar" >/srv/pillar/data.sls
echo "base: {'*': [data]}" >/srv/pillar/top.sls
printf '%s\n' 'id: web1' 'file_client: local' 'enable_fqdns_grains: false' 'systemd.scope: false' >/etc/salt/minion
echo '127.0.0.1 localhost box' >/etc/hosts
ln -s "$program" /run/salt-call

# Compared without their content: keys and their parameters, which are random, and the
# account tools' copies of the step before the last. Groups are compared by their members.
random='/ssh_host_|dhparam|/id_[a-z0-9]+(\.pub)?$|^/etc/(passwd|shadow|group|gshadow|subuid|subgid)-$|^/etc/g(roup|shadow)$'

snapshot() {
	local places=()
	for place in /etc /home /custom /usr/local/bin /usr/local/etc /var/www /var/spool /var/log/nginx /var/log/chrony /run/units /root/.ssh; do
		[[ ! -e $place ]] || places+=("$place")
	done
	{
		find "${places[@]}" -path /etc/salt -prune -o -printf '%p %y %m %u:%g %l\n'
		find "${places[@]}" -path /etc/salt -prune -o -type f -print | grep -Ev "$random" | xargs -d '\n' sha256sum | awk '{print $2, "content", $1}'
		awk -F: '{print FILENAME, $1, $2, $3; n = split($4, members, ","); while (n) print FILENAME, $1, "member", members[n--]}' /etc/group /etc/gshadow
	} | LC_ALL=C sort
}
packages() { dpkg-query -W -f '${Package} ${Version} ${Status}\n' | sed -n 's/ install ok installed$//p' | LC_ALL=C sort; }
added() { LC_ALL=C comm -13 "$2" "$3" | sed "s/^/$1 /"; }

apply() {
	/run/salt-call --local --out=json state.apply "$states" >/run/result || true
	jq -r '.local | if type == "object" then to_entries | sort_by(.value.__run_num__)[].value else error(tostring) end
		| "\(.result) \(.changes != {}) \(.__id__)" + (if .result then "" else ": \(.comment | tojson)" end)' /run/result
}

snapshot >/run/files.0
packages >/run/packages.0
apply | sed 's/^/first /'
snapshot >/run/files.1
packages >/run/packages.1
added path /run/files.0 /run/files.1
added gone /run/files.1 /run/files.0
added package /run/packages.0 /run/packages.1
added lost /run/packages.1 /run/packages.0
apply | sed '/^true false /d; s/^/second /'
snapshot >/run/files.2
added second /run/files.1 /run/files.2
added second /run/files.2 /run/files.1
