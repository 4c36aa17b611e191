#!/bin/sh
# Usage: packages.sh [--list] GROUP...
#
# Installs the packages of those groups in packages.txt that this machine lacks. Where it may
# not, it names them and succeeds, since they may be present under another name. --list only prints
# the missing ones.
set -eu

list_only=false
if [ "${1-}" = --list ]; then
    list_only=true
    shift
fi
groups=" $* "

have() { command -v "$1" >/dev/null 2>&1; }

if [ "$(uname)" = Darwin ]; then
    manager=brew
elif have apt-get && have dpkg-query; then
    manager=apt
else
    manager=unknown
fi

installed() {
    case $manager in
    brew) have brew && [ -d "$(brew --prefix)/opt/$1" ] ;;
    apt) dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed ;;
    *) false ;;
    esac
}

missing=
while read -r group package formula command; do
    case $groups in *" $group "*) ;; *) continue ;; esac
    [ $manager != brew ] || package=$formula
    if [ "$package" != - ] && ! have "$command" && ! installed "$package"; then
        missing="$missing $package"
    fi
done <"$(dirname "$0")/packages.txt"

if [ -z "$missing" ]; then
    exit 0
elif $list_only; then
    echo "${missing# }"
elif [ $manager = brew ]; then
    echo "Some packages are missing. To install them: brew install$missing" >&2
elif [ $manager = unknown ]; then
    echo "If anything is missing, install your distribution's equivalent of:$missing" >&2
elif [ "$(id -u)" != 0 ]; then
    echo "Some packages are missing. To install them: sudo apt-get install$missing" >&2
else
    echo "Installing$missing"
    export DEBIAN_FRONTEND=noninteractive
    # One unreachable source fails the update, though the others may have all that is needed.
    apt-get update -qq || true
    # shellcheck disable=SC2086 # one word for each package
    apt-get install -qq -y --no-install-recommends $missing >/dev/null
fi
