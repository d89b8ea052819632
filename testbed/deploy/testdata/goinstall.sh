#!/bin/bash
# goinstall.sh REPOSITORY WORK BIN: tags the last commit in a copy, and installs that version from its Git URL.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib.sh"
cd "$2"
git init -q --bare brine.git
git -C "$1" push -q "$PWD/brine.git" HEAD:refs/heads/main HEAD:refs/tags/v0.99.0

# A module cache of its own keeps that version out of the real one, which serves it the libraries.
GOPROXY=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
export GOPROXY GOMODCACHE=$PWD/modules GOBIN=$3 GOPRIVATE=github.com/brinemesh GOSUMDB=off CGO_ENABLED=0
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$PWD/brine.git.insteadOf GIT_CONFIG_VALUE_0=https://github.com/brinemesh/brine
go install -trimpath -modcacherw github.com/brinemesh/brine/cmd/...@v0.99.0 2> >(grep -v '^go: downloading' >&2)

expect "go install gives the three programs" "brine brine-agent terraform-provider-brine" "$(cd "$GOBIN" && echo *)"
expect "they know their version" "v0.99.0" "$("$GOBIN/brine" version | cut -d' ' -f2)"
