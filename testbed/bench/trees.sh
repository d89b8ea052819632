#!/bin/bash
# Runs in a sandbox. Usage: trees.sh TREE MOST SALT_CALL BRINE
# Compiles up to MOST of the tree's SLS files, evenly spread, with each program.
# Prints a line for each: the microseconds that Salt and Brine took, 0 for a failure.
set -eu
tree=$1 most=$2 salt=$3 brine=$4

# A production tree keeps its states in salt/; a formula is its own root.
root=$tree
[[ -f $tree/salt/top.sls ]] && root=$tree/salt
mkdir -p /etc/salt /srv/salt /srv/pillar
cp -r "$root/." /srv/salt
if [[ -f $tree/pillar.example ]]; then
	cp "$tree/pillar.example" /srv/pillar/example.sls
	echo "base: {'*': [example]}" >/srv/pillar/top.sls
else
	for folder in pillar pillar/base pillar/dev; do
		[[ ! -d $tree/$folder ]] || cp -r "$tree/$folder/." /srv/pillar
	done
fi

mapfile -t names < <(find /srv/salt -name '*.sls' -printf '%P\n' | sed -E 's,(/init)?\.sls$,,; s,/,.,g' | grep -Ev '^(top$|test\.|[._])' | sort)

timed() {
	local begun=${EPOCHREALTIME/./}
	if "$@" --local --retcode-passthrough --out=json state.show_sls "$name" &>/dev/null; then
		echo $((${EPOCHREALTIME/./} - begun))
	else
		echo 0
	fi
}

"$salt" --local test.ping &>/dev/null # warms Salt's caches
for ((i = 0; i < ${#names[@]}; i += (${#names[@]} + most - 1) / most)); do
	name=${names[i]}
	echo "$(timed "$salt") $(timed "$brine" salt-call)"
done
