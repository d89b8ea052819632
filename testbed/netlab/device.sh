#!/bin/bash
# Process 1 of one device, in new network, mount, host name and process namespaces.
# Its arguments are the services to start. It prints "ready" when all of them listen.
set -euo pipefail
exec 3>&1 >&2

# await COMMAND... waits for 20 s or more for a command to succeed.
await() {
	for _ in {1..1000}; do
		"$@" && return
		sleep 0.02
	done
	echo "gave up waiting for: $*"
	return 1
}

listening() { [[ $(ss -Hln "$1" "sport = :$2") ]]; }

start_frr() {
	install -d -o frr -g frr /run/frr
	install -d -o frr -g frrvty -m 775 frr
	echo 'service integrated-vtysh-config' >frr/vtysh.conf
	mount --bind frr /etc/frr
	for daemon in zebra staticd bgpd; do
		"/usr/lib/frr/$daemon" -d -P 0
		await test -S "/run/frr/$daemon.vty"
	done
}

start_netconf() {
	echo '<config xmlns="urn:ietf:params:xml:ns:netconf:base:1.0"/>' >startup.xml
	mkdir .yuma
	HOME=$PWD netconfd --module=ietf-system --module=iana-if-type --module=ietf-interfaces --module=ietf-ip --target=candidate \
		--startup="$PWD/startup.xml" --superuser="$SHELL_USER" --port=830 --ncxserver-sockname="$PWD/ncx.sock" --log-level=debug &
	await test -S ncx.sock
}

start_snmp() {
	printf '%s\n' "agentaddress udp:$IP:161" "rocommunity $COMMUNITY" \
		"createUser $SHELL_USER SHA-256 $PASSWORD AES $PASSWORD" "rouser $SHELL_USER priv" >snmpd.conf
	SNMP_PERSISTENT_DIR=$PWD/snmp MIBS='' snmpd -f -C -I -smux -c "$PWD/snmpd.conf" -Le &
	await listening -u 161
}

read -r _ # eth0 is there
mount --make-rprivate /
mount -t proc proc /proc
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd /run/device
cp host_key authorized_keys /run/device
cd /run/device
mount -t tmpfs tmpfs /var/tmp
echo "$NAME" >/proc/sys/kernel/hostname
ip link set lo up
ip address add "$IP/24" dev eth0
ip link set eth0 up

# Accounts of its own. Root's home moves too, since netconfd writes there.
hash=$(openssl passwd -6 "$PASSWORD")
{
	echo "root:x:0:0::$PWD:/bin/sh"
	grep -E '^(frr|sshd|nobody):' /etc/passwd
	echo "$CLI_USER:x:60001:60001::/var/tmp:/usr/bin/vtysh"
	echo "$SHELL_USER:x:60002:60002::/var/tmp:/bin/sh"
} >passwd
printf '%s:%s:::::::\n' "$CLI_USER" "$hash" "$SHELL_USER" "$hash" >shadow
sed -E "s/^(frrvty:.*:).*/\1frr,$CLI_USER,$SHELL_USER/" /etc/group >group
for file in passwd shadow group; do
	mount --bind "$file" "/etc/$file"
done

for service; do
	"start_$service"
done
cat >sshd_config <<EOF
ListenAddress $IP:22
ListenAddress $IP:830
HostKey $PWD/host_key
AuthorizedKeysFile $PWD/authorized_keys
PidFile none
PrintMotd no
PrintLastLog no
MaxStartups 200
Subsystem netconf /usr/sbin/netconf-subsystem --ncxserver-sockname=830@$PWD/ncx.sock
EOF
/usr/sbin/sshd -D -e -f sshd_config &
await listening -t 22
await listening -t 830
echo ready >&3
wait
