#!/bin/bash
# packages.sh DIST ARCH WORK: checks the files of a release, and boots a fresh Debian in which booted.sh installs them.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
here=$(dirname "$(realpath "$0")") arch=$2 root=$3/root
PATH=$PATH:/usr/sbin:/sbin
cd "$1"
case $arch in amd64) rpm_arch=x86_64 ;; arm64) rpm_arch=aarch64 ;; *) fail "no packages are tested on $arch" ;; esac

sha256sum --check --quiet checksums.txt
expect "the checksums cover the packages" 8 "$(grep -cE "(_$arch\.deb|\.$rpm_arch\.rpm)$" checksums.txt)"
archive=$(echo brine_*_linux_"$arch".tar.gz)
expect "the archive has both programs" "brine brine-agent" "$(tar -tf "$archive" | grep -E '^[^/]+/brine[^/]*$' | cut -d/ -f2 | sort | xargs)"
expect "the bill of materials names a library" true "$(jq 'any(.packages[]; .name == "github.com/hashicorp/raft")' "$archive.sbom.json")"

debian=$HOME/.cache/brine-debian
if [[ ! -d $debian ]]; then
	debootstrap --variant=minbase --include=systemd,bash-completion,jq,rpm bookworm "$3/debian" >"$3/debootstrap.log"
	mv "$3/debian" "$debian"
fi
cp -a "$debian" "$root"
mkdir -p "$root/test"
for name in brine brine-agent brine-salt brine-salt-call; do
	cp "$name"_*_"$arch.deb" "$root/test/$name.deb"
	cp "$name"-[0-9]*."$rpm_arch.rpm" "$root/test/$name.rpm"
	expect "$name has the same files as .rpm and as .deb" \
		"$(dpkg-deb --fsys-tarfile "$root/test/$name.deb" | tar -t | sed '/\/$/d; s/^\.//; s/zsh.vendor-completions/zsh\/site-functions/' | sort)" \
		"$(rpm -qpl "$root/test/$name.rpm" | sort)"
done
expect "the .rpm of Salt's names conflicts with Salt's" "salt-api salt-master salt-ssh" "$(rpm -qp --conflicts "$root/test/brine-salt.rpm" | sort | xargs)"
expect "every man page is sound" "" "$(for page in ../.cache/release/share/*/man/*; do zcat "$page" | mandoc -T lint -W warning; done | grep -v 'missing date')"

cp "$here/lib.sh" "$here/booted.sh" "$root/test"
cat >"$root/etc/systemd/system/test.service" <<END
[Unit]
Requires=multi-user.target
After=multi-user.target
SuccessAction=exit
FailureAction=exit

[Service]
Type=oneshot
ExecStart=/test/booted.sh
StandardOutput=append:/test/log
TimeoutStartSec=10min
END
status=0
systemd-nspawn --directory "$root" --private-network --register=no --keep-unit --link-journal=no --console=pipe \
	--boot systemd.unit=test.service </dev/null >"$3/boot.log" 2>&1 || status=$?
cat "$root/test/log" || cat "$3/boot.log"
expect "the machine ran its test to the end" "0 done" "$status $(tail -n 1 "$root/test/log")"
