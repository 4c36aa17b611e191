#!/bin/sh
# Usage: install.sh DRIVER FOLDER
#
# Installs a driver into FOLDER/DRIVER, unless it is there already. It needs no root, and the system
# does not see the driver.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
venv=$here/../../../cmake/venv.sh
mkdir -p "$2"
root=$(cd "$2" && pwd)
folder=$root/$1

if cmp -s "$0" "$folder/installed-by"; then
    exit 0
fi
rm -rf "$folder"
mkdir "$folder"

from_conda_forge() {
    "$venv" "$folder/installer" py-rattler==0.28.0
    RATTLER_CACHE_DIR=$folder/cache \
        "$folder/installer/bin/python" "$here/conda_install.py" "$folder/prefix" "$@"
    rm -rf "$folder/installer" "$folder/cache"
}

case $1 in
lavapipe26)
    from_conda_forge 'mesa-lavapipe=26.2' 'vulkan-validation-layers=1.4' libvulkan-loader
    ;;
pocl7)
    from_conda_forge 'pocl-cpu=7.1'
    ;;
intel-cpu)
    "$venv" "$folder/prefix" 'intel-opencl-rt==2026.*' 'intel-cmplr-lib-rt==2026.*'
    echo "$folder/prefix/lib/libintelocl.so" >"$folder/intel.icd"
    ;;
swiftshader)
    # Debian ships it inside Chromium. The lists of packages are ours, since the system's may be stale.
    mkdir -p "$folder/apt/lists/partial"
    cd "$folder/apt"
    set -- -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)"
    apt-get "$@" update || true
    apt-get "$@" download chromium-common
    dpkg-deb --fsys-tarfile chromium-common_*.deb |
        tar -x -C "$folder" --strip-components=4 --wildcards '*swiftshader*'
    cd "$here"
    rm -rf "$folder/apt"
    ;;
*)
    echo "There is no driver called $1." >&2
    exit 2
    ;;
esac
cp "$here/install.sh" "$folder/installed-by"
