# The host for which trees are checked, unless --grains-file or --this-host says otherwise.
os: Debian
os_family: Debian
osfullname: Debian GNU/Linux
osfinger: Debian-12
oscodename: bookworm
osrelease: '12'
osmajorrelease: 12
osrelease_info: [12]
osarch: amd64
lsb_distrib_id: Debian GNU/Linux
lsb_distrib_release: '12'
lsb_distrib_codename: bookworm
kernel: Linux
kernelrelease: 6.1.0-18-amd64
init: systemd
systemd: {version: '252', features: ''}
shell: /bin/sh
path: /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
username: root
uid: 0
groupname: root
gid: 0
virtual: kvm
cpuarch: x86_64
cpu_model: Unknown
cpu_flags: []
num_cpus: 2
mem_total: 4096
swap_total: 0
disks: [sda]
ssds: [sda]
machine_id: '00000000000000000000000000000000'
ipv4: [127.0.0.1, 192.0.2.10]
ipv6: ['::1']
fqdn_ip4: [192.0.2.10]
fqdn_ip6: []
fqdns: []
ip4_gw: 192.0.2.1
ip_interfaces: {lo: [127.0.0.1, '::1'], eth0: [192.0.2.10]}
ip4_interfaces: {lo: [127.0.0.1], eth0: [192.0.2.10]}
ip6_interfaces: {lo: ['::1'], eth0: []}
hwaddr_interfaces: {lo: '00:00:00:00:00:00', eth0: '00:00:5e:00:53:01'}
dns: {nameservers: [192.0.2.1], ip4_nameservers: [192.0.2.1], ip6_nameservers: [], domain: '', search: []}
locale_info: {defaultlanguage: en_US, defaultencoding: UTF-8, detectedencoding: utf-8, timezone: UTC}
