#!/bin/sh
# Usage: qemu.sh FOLDER
#
# Builds the core and the conformance cases for aarch64, and runs them on the CPU device under qemu
# with the 16 KiB pages of Apple silicon and recent Android.
set -eu
source=$(cd "$(dirname "$0")/../.." && pwd)
compiler=aarch64-linux-gnu-gcc
mkdir -p "$1"
cd "$1"

# Programs are static: qemu maps only part of the dynamic linker's last page, which uses it all.
emulate() { qemu-aarch64 -p 16384 "$@"; }

$compiler -static "$source/tests/cross/page_size.c" -o page_size
if [ "$(emulate ./page_size)" != 16384 ]; then
    echo "This qemu does not give programs 16 KiB pages: $(qemu-aarch64 --version | head -n 1)"
    # qemu 9 gave up the option.
    qemu-aarch64 --version | grep -q 'version [0-8]\.' || exit 77
    exit 1
fi

# The runner uses no cmocka, so this machine's is named only to let the tests configure.
"$CMAKE" -S "$source" -B build --no-warn-unused-cli -DCMAKE_SYSTEM_NAME=Linux \
    -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=$compiler -DCMAKE_CXX_COMPILER=NOTFOUND \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-Og -DCMAKE_EXE_LINKER_FLAGS=-static \
    "-DCMAKE_FIND_ROOT_PATH=$PWD" \
    -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY "-DCMOCKA_LIBRARY=$CMOCKA_LIBRARY" \
    "-DCMOCKA_INCLUDE_DIR=$PWD" "-Dcmocka_DIR=$source/tests/cross" -DMEMSEAM_PTX_ARCH= \
    -DMEMSEAM_BUILD_TESTS=ON -DMEMSEAM_WERROR=ON
"$CMAKE" --build build --parallel 2 --target conformance
# qemu 7 fails an assertion of its own when the child of a threaded program starts a thread.
emulate build/tests/conformance/conformance --device cpu --quick -child_leaves_tracking_alone
