#!/bin/bash
# Replays transcripts with an ARM agent under QEMU: arm.sh arm64|arm ARGS..., where ARGS are for testbed/conform.
set -euo pipefail
cd "$(dirname "$0")/../.."
dir=$PWD/bin/linux-$1/emulated
mkdir -p "$dir"
cp "bin/linux-$1/brine-agent" "$dir/real"
cp bin/brine "$dir"
install /dev/stdin "$dir/brine-agent" <<END
#!/bin/sh
exec qemu-${1/arm64/aarch64}-static -0 "\$0" "\$(dirname "\$(realpath "\$0")")/real" "\$@"
END
go run ./testbed/conform -brine "$dir" -native "${@:2}"
