#!/bin/sh
# Usage: windows.sh install|selftest|programs FOLDER [DEVICE]
#
#   install   builds everything, installs it under FOLDER, and sets Wine up there
#   selftest  runs the whole conformance suite and a long random program on DEVICE, under Wine
#   programs  runs the examples and the benchmarks, and projects that use what was installed
set -eu
step=$1 folder=$2
source=$(cd "$(dirname "$0")/../.." && pwd)
toolchain=$source/cmake/mingw.cmake
prefix="$folder/Program Files/memseam"
mkdir -p "$folder"
cd "$folder"

export WINEPREFIX="$folder/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
export OCL_ICD_VENDORS=pocl.icd
for driver in /usr/share/vulkan/icd.d/lvp_icd*.json; do export VK_ICD_FILENAMES="$driver"; done
unset MEMSEAM_DEVICE

# Wine's Vulkan needs a display, and its server must not outlive that.
case $step in selftest | programs)
    if [ -z "${HAS_OWN_DISPLAY-}" ]; then
        HAS_OWN_DISPLAY=1 exec xvfb-run -a "$source/tests/cross/windows.sh" "$@"
    fi
    trap 'wineserver -k || true' EXIT
    # The first program starts Wine's services, which would hold a pipe open.
    wineserver -w
    wineserver -p
    wine "$prefix/bin/memseam.exe" --version
    ;;
esac

build() {
    from=$1 to=$2
    shift 2
    "$CMAKE" -S "$from" -B "$to" --no-warn-unused-cli "-DCMAKE_TOOLCHAIN_FILE=$toolchain" "$@" >"$to.log"
    "$CMAKE" --build "$to" --parallel 2
}

memseam() { wine "$prefix/bin/memseam.exe" "$@"; }

case $step in
install)
    build "$source" build -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-Og -DMEMSEAM_WERROR=ON \
        -DMEMSEAM_NEED_STB=ON -DMEMSEAM_PTX_ARCH=
    "$CMAKE" --install build --prefix "$prefix"
    x86_64-w64-mingw32-objdump -p "$prefix/bin/memseam.dll" | sed -n 's/.*DLL Name: //p' >needed.txt
    if [ ! -s needed.txt ] || grep -viE '^(kernel32|msvcrt|api-ms-win-crt-.*)\.dll$' needed.txt; then
        echo "The DLL may need only the system's own."
        exit 1
    fi
    DISPLAY='' wine winecfg -v win10
    wineserver -w
    ;;
selftest)
    memseam selftest --device "$3" --seconds 800 --timeout 120 >"$3.txt" || { cat "$3.txt"; exit 1; }
    cat "$3.txt"
    grep -q ' 0 left out' "$3.txt"
    # These would be skipped, and not fail, if tracking or files did not work.
    for name in movement/tracked_edits_move_little files/far_offsets; do
        memseam selftest --device "$3" --only $name --timeout 120 | grep ' 0 failed, 0 skipped'
    done
    memseam selftest --device "$3" --only model/random_programs --operations 8000 --timeout 600
    ;;
programs)
    outside=$(mktemp -d)
    trap 'rm -rf "$outside"; wineserver -k || true' EXIT
    cp -R "$source/tests/install/consumer" "$outside"
    build "$outside/consumer" "$outside/build" "-DCMAKE_PREFIX_PATH=$prefix" "-DVERSION=$VERSION"
    cp "$prefix/bin/memseam.dll" "$outside/build"
    wine "$outside/build/shared.exe" | grep ': 225'
    wine "$outside/build/static.exe" | grep ': 225'

    clang --target=x86_64-pc-windows-msvc -ffreestanding -O1 -Wall -Wextra -Werror "-I$prefix/include" \
        -c "$source/tests/cross/windows/msvc_caller.c" -o "$outside/caller.obj"
    # Linked as with MSVC: by an import library that is made from memseam.def.
    lld-link /machine:x64 "/def:$prefix/lib/memseam.def" "/out:$outside/memseam.lib"
    lld-link /entry:main /subsystem:console "/out:$outside/build/caller.exe" "$outside/caller.obj" \
        "$outside/memseam.lib" "$(x86_64-w64-mingw32-gcc -print-file-name=libmsvcrt.a)"
    wine "$outside/build/caller.exe" && status=0 || status=$?
    [ "$status" = 225 ]

    build "$source/tests/cross/windows" tests "-DCMAKE_PREFIX_PATH=$prefix" \
        "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror" -DCMAKE_CROSSCOMPILING_EMULATOR=wine \
        '-DDEVICES=cpu;opencl;vulkan'
    (cd tests && "${CMAKE%cmake}ctest" --output-on-failure --no-tests=error)

    for device in cpu opencl vulkan; do
        export MEMSEAM_DEVICE=$device
        for example in brighten texture_to_tensor vector label_regions; do
            wine "build/examples/$example/$example.exe"
        done
        wine build/examples/stream/stream.exe 4
        memseam bench --device $device --size 1MiB --repeats 1
    done
    ;;
esac
