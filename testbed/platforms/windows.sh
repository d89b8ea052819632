#!/bin/bash
# Tries the Windows agent under Wine, as a masterless salt-call: windows.sh bin/windows-amd64/brine-agent.exe
# It needs Debian's wine and binutils-mingw-w64-x86-64, and root for a network of its own.
set -uo pipefail
[ $$ = 1 ] || exec unshare --net --pid --fork --mount-proc "$0" "$@"
agent=$(realpath "$1")
WINEPREFIX=$(mktemp -d)
trap 'wineserver -k; rm -rf "$WINEPREFIX"' EXIT
export WINEPREFIX WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
wineserver -p 30
wine wineboot >/dev/null 2>&1
# Go takes its random numbers from a library that Wine 8.0 lacks. This one forwards to the older function.
printf 'LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$WINEPREFIX/prng.def"
x86_64-w64-mingw32-as -o "$WINEPREFIX/empty.o" /dev/null
x86_64-w64-mingw32-ld --shared --entry 0 -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" "$WINEPREFIX"/{empty.o,prng.def}
mkdir -p "$WINEPREFIX/drive_c/brine test"/{conf,salt/tree,pillar}
cd "$WINEPREFIX/drive_c/brine test" || exit

cat >conf/minion <<'END'
id: win1
root_dir: C:\brine test
file_roots: {base: ['C:\brine test\salt']}
pillar_roots: {base: ['C:\brine test\pillar']}
END
echo "base: {'*': [data]}" >pillar/top.sls
echo 'word: brine' >pillar/data.sls
echo '{{ pillar.word }} on {{ grains.os }}' >salt/tree/app.conf
echo '@echo %1' >salt/say.bat
cat >salt/files.sls <<'END'
C:\brine test\out: file.directory
C:\brine test\out\a\app.conf: {file.managed: [source: salt://tree/app.conf, template: jinja, makedirs: true]}
C:\brine test\out\copy: {file.recurse: [source: salt://tree]}
C:\brine test\out\lines: {file.append: [text: one]}
C:\brine test\out\lines edited: {file.replace: [name: C:\brine test\out\lines, pattern: '^two', repl: two, append_if_not_found: true]}
mark: {cmd.run: [name: echo made>mark, cwd: C:\brine test\out, creates: C:\brine test\out\mark]}
END

failures=0
# check FILTER FUNCTION ARGS...: jq's filter must hold of what the function returns.
check() {
	local out
	out=$(wine "$agent" salt-call -c 'C:\brine test\conf' --local --out=json "${@:2}" 2>stderr </dev/null | cat)
	if [ -n "$out" ] && jq -e ".local | $1" <<<"$out" >/dev/null 2>&1; then
		echo "ok   ${*:2}"
	else
		echo "FAIL ${*:2}: $out $(cat stderr)"
		failures=$((failures + 1))
	fi
}

check '.os == "Windows" and .id == "win1" and .mem_total > 0 and .num_cpus > 0' grains.items
check '.retcode == 3 and (.stdout | startswith("a b"))' cmd.run_all 'echo a b& exit 3'
check '.stdout == "hello"' cmd.script salt://say.bat hello
check 'any(.result == null)' state.apply files test=True
check 'length == 6 and all(.result and .changes != {})' state.apply files
check 'all(.result and .changes == {})' state.apply files
check 'startswith("brine on Windows")' file.read 'C:\brine test\out\a\app.conf'
check 'any(. == "Spooler")' service.get_all
check 'all(.result and .changes != {})' state.single service.running Spooler enable=True
check 'all(.result and .changes == {})' state.single service.running Spooler enable=True
check 'all(.result and .changes != {})' state.single service.dead Spooler
exit $failures
