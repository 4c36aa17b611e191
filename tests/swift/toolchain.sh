#!/bin/sh
# Usage: toolchain.sh FOLDER [COMMAND...]
#
# Makes sure that there is a Swift toolchain, and runs COMMAND with it.
#
# One on the PATH is used as it is. Debian 12 has none, and that of Debian 13 needs a newer C
# library. So its packages are unpacked into FOLDER, 2.6 GB in all, and COMMAND runs in a mount
# namespace of its own in which FOLDER's /usr replaces the system's. Neither step needs root.
set -eu
root=$1
shift

if command -v swift >/dev/null; then
    exec env "${@:-true}"
fi

give_up() {
    echo "$1 Install Swift 6 or later, and put it on the PATH." >&2
    exit 1
}

unpack() {
    keys=/usr/share/keyrings/debian-archive-keyring.gpg
    mirror=$(apt-get --print-uris update 2>/dev/null | sed -n "s|^'\(.*/debian\)/dists/.*|\1|p" | head -n 1)
    [ -n "$mirror" ] && [ -f $keys ] || give_up "Swift is fetched only on Debian."
    echo "Unpacking Swift into $root"
    mkdir -p "$root/apt/lists/partial" "$root/apt/archives/partial"
    echo "deb [signed-by=$keys] $mirror trixie main" >"$root/apt/list"
    : >"$root/apt/status"
    set -- -qq -o "Dir::State=$root/apt" -o "Dir::State::status=$root/apt/status" \
        -o "Dir::Cache=$root/apt" -o "Dir::Etc::SourceList=$root/apt/list" \
        -o Dir::Etc::SourceParts=/dev/null -o "APT::Sandbox::User=$(id -un)"
    apt-get "$@" update
    apt-get "$@" install --download-only --no-install-recommends \
        swiftlang swiftlang-dev g++ git bash dash coreutils diffutils findutils grep sed
    for package in "$root"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    # A package's install script would have made this link.
    ln -sf g++ "$root/usr/bin/c++"
    rm -r "$root/apt"
    touch "$root/unpacked"
}

case $0 in /usr/*) give_up "The checkout lies under /usr, which the namespace would hide." ;; esac
unshare --map-root-user --mount true || give_up "This system permits no mount namespace."
mkdir -p "$root"
root=$(cd "$root" && pwd)
[ -f "$root/unpacked" ] || unpack

# shellcheck disable=SC2016 # the inner shell expands them
exec unshare --map-root-user --mount sh -c \
    'mount --bind "$0/usr" /usr && PATH=/usr/libexec/swift/bin:/usr/bin exec env "$@"' "$root" "${@:-true}"
