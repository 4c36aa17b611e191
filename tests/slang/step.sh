#!/bin/sh
# Usage: step.sh STEP BUILD_FOLDER WORK_FOLDER PYTHON
#
# Installs memseam and a Slang compiler under WORK_FOLDER, or builds a project against them there.
set -eu
step=$1 build=$2 work=$3 python=$4
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
mkdir -p "$work"
cd "$work"
export PATH="$work/compiler/slangtorch/bin:$PATH" PYTHONPATH="$work/compiler"

# Usage: download FOLDER REQUIREMENT
download() {
    [ ! -e "$1/$2" ] || return 0
    rm -rf "$1"
    "$python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile --target "$1" "$2"
    touch "$1/$2"
}

# Usage: make_project SOURCE FOLDER OPTION...
make_project() {
    source=$1 folder=$2
    shift 2
    "$CMAKE" -S "$source" -B "$folder" "-DCMAKE_PREFIX_PATH=$work/prefix" "-DMEMSEAM_PYTHON=$python" "$@"
    "$CMAKE" --build "$folder"
}

case $step in
install)
    # Both come from Slang's makers. The first is far smaller, and exists only for x86.
    if [ "$(uname -sm)" = "Linux x86_64" ]; then
        download compiler slangtorch==1.3.22
        chmod +x compiler/slangtorch/bin/slangc
    else
        download compiler slangpy==0.43.1
    fi
    rm -rf installed prefix
    "$CMAKE" --install "$build" --prefix "$work/installed" >/dev/null
    mv installed prefix
    ;;
example)
    rm -rf example
    make_project "$root/examples/blur" example -DMEMSEAM_NVCC=OFF
    ;;
project)
    rm -rf project
    make_project "$here/project" project -DCMAKE_BUILD_TYPE=Release
    ;;
fetch_content)
    rm -rf fetched
    make_project "$here/project" fetched "-DSOURCE=$root" -DMEMSEAM_NVCC=OFF
    MEMSEAM_DEVICE=cpu fetched/reference
    ;;
slangpy)
    # What `pip install memseam[slang]` brings: a library, and no slangc.
    download slangpy slangpy==0.43.1
    rm -rf with_slangpy
    export PATH="${PATH#*:}" PYTHONPATH="$work/slangpy"
    make_project "$here/project" with_slangpy -DMEMSEAM_NVCC=OFF
    MEMSEAM_DEVICE=cpu with_slangpy/reference
    [ "$(uname)" != Linux ] || MEMSEAM_DEVICE=vulkan:llvmpipe with_slangpy/reference
    PREFIX=$work/prefix "$python" -B -m pytest -q -p no:cacheprovider "$here/test_command.py" -k refusal
    ;;
*)
    echo "step.sh: there is no step called $step" >&2
    exit 2
    ;;
esac
