#!/bin/sh
# Usage: check.sh WAY BUILD_FOLDER LIBDIR VERSION
#
# Tries one way of using memseam, in a temporary folder outside the checkout.
set -eu
way=$1 build=$2 libdir=$3 version=$4
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -R "$here/consumer" .
prefix=$scratch/moved
lib=$prefix/$libdir

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

on_macos() { [ "$(uname)" = Darwin ]; }

install_and_move() {
    "$CMAKE" --install "$build" --prefix "$scratch/installed" >/dev/null
    mv installed "$prefix"
}

# The names of the shared libraries that a file needs.
needs() {
    if on_macos; then
        otool -L "$1" | awk 'NR > 1 { sub(".*/", "", $1); print $1 }'
    else
        objdump -p "$1" | awk '$1 == "NEEDED" { print $2 }'
    fi
}

exports() {
    if on_macos; then
        nm -gU "$1" | awk '{ print substr($3, 2) }'
    else
        nm -D --defined-only "$1" | awk '{ print $3 }'
    fi | sort
}

# Takes a program that is linked with the shared library, and one that holds the static one.
run_both() {
    needs "$1" | grep -q libmemseam || fail "$1 does not use the shared library"
    if needs "$2" | grep libmemseam; then
        fail "$2 uses the shared library"
    fi
    for program in "$1" "$2"; do
        answer=$("./$program") || fail "$program exited with $?"
        [ "$answer" = "memseam $version: 225" ] || fail "$program gave the wrong answer"
    done
}

build_consumer() {
    "$CMAKE" -S consumer -B out "$@"
    "$CMAKE" --build out
    run_both out/shared out/static
}

check_library() {
    install_and_move
    if on_macos; then shared=$lib/libmemseam.dylib; else shared=$lib/libmemseam.so; fi

    exports "$shared" >exported
    grep -qx seam_device_open exported || fail "seam_device_open is not exported"
    if grep -v '^seam_' exported; then
        fail "those symbols are exported, and are not public"
    fi
    # The header of an API whose back end was not built has no symbols, so only this one is read.
    sed -n 's/^SEAM_API[^(]*\(seam_[a-z0-9_]*\)(.*/\1/p' "$prefix/include/memseam/memseam.h" |
        grep -vx seam_buffer_load_handle | sort >declared # that one is for Windows
    [ -s declared ] || fail "memseam.h declares nothing"
    if comm -23 declared exported | grep .; then
        fail "those functions are declared, and are not exported"
    fi
    if needs "$shared" | grep -Ev '^(lib(c|dl|pthread|System|memseam)\.|ld-|ld64\.)'; then
        fail "the library needs those, beyond the C library"
    fi
    if nm -g "$lib/libmemseam.a" | awk 'NF == 3 { print $3 }' | grep -Ev '^_?(seam_|sm_|_)'; then
        fail "those symbols of the static library could clash with a user's"
    fi
    if ! on_macos; then
        readelf -d "$shared" >dynamic
        grep -q NODELETE dynamic || fail "dlclose could unload the library"
        grep -qF "[libmemseam.so.${version%%.*}]" dynamic || fail "the soname has no version"
    fi
}

check_find_package() {
    install_and_move
    build_consumer "-DCMAKE_PREFIX_PATH=$prefix" "-DVERSION=$version"
}

# shellcheck disable=SC2046 # pkg-config prints several words
check_pkg_config() {
    install_and_move
    export PKG_CONFIG_PATH="$lib/pkgconfig"
    pkg-config --exact-version="$version" memseam || fail "memseam.pc has the wrong version"
    "$CC" consumer/main.c -o shared $(pkg-config --cflags --libs memseam) "-Wl,-rpath,$lib"
    # The linker takes the archive only if the shared library is not beside it.
    mkdir aside
    find "$lib" -maxdepth 1 \( -name libmemseam.so -o -name libmemseam.dylib \) -exec mv {} aside \;
    "$CC" consumer/main.c -o static $(pkg-config --static --cflags --libs memseam)
    run_both shared static
}

pack() {
    "$CPACK" --config "$build/CPackConfig.cmake" -G "$1" -B "$scratch/packed"
}

# Uses the tree that a package has put at $prefix.
use_package() {
    build_consumer "-DCMAKE_PREFIX_PATH=$prefix" "-DVERSION=$version"
    grep -qF "memseam_DIR:PATH=$prefix/" out/CMakeCache.txt || fail "another memseam was found"
    if [ -e "$build/tools/memseam" ]; then
        "$prefix/bin/memseam" --version >version || fail "the command does not run"
        grep -F "$version" version || fail "the command has another version"
    fi
}

# The command is found by its name alone, and must find its own file to start a worker.
check_selftest() {
    [ -e "$build/tools/memseam" ] || exit 77
    install_and_move
    if needs "$prefix/bin/memseam" | grep -Ev '^(lib(c|m|dl|pthread|System|stdc\+\+|c\+\+|gcc_s)\.|ld-)'; then
        fail "the command needs those libraries"
    fi
    PATH=$prefix/bin memseam selftest --device cpu --only stale/ >report || fail "$(cat report)"
    grep -F "memseam $version selftest" report || fail "the report names no version"
    grep -E '^PASSED: [1-9][0-9]* passed, 0 failed' report || fail "$(cat report)"
}

check_archive() {
    pack TGZ
    mkdir "$prefix"
    tar -xzf packed/memseam-"$version"-*.tar.gz -C "$prefix" --strip-components=1
    use_package
}

# The package is unpacked, not installed, so that this needs no root and changes no system.
check_debian() {
    command -v dpkg-shlibdeps >/dev/null || exit 77
    pack DEB
    package=packed/memseam_${version}_$(dpkg --print-architecture).deb
    dpkg-deb --field "$package" Depends | grep -Ex 'libc6 \([^,]*\)' ||
        fail "the package should depend on the C library and nothing else"
    dpkg-deb --control "$package" control
    grep -qrs ldconfig control || fail "installing the package would not run ldconfig"
    dpkg-deb --extract "$package" root
    prefix=$scratch/root/usr
    use_package
}

check_fetch_content() {
    # A repository of the files as they are now, committed or not.
    mkdir repository
    for part in CMakeLists.txt LICENSE cmake conformance examples include integrations src tests tools; do
        cp -R "$here/../../$part" repository
    done
    git -C repository init -q
    git -C repository add .
    git -C repository -c user.name=test -c user.email=test@example.invalid \
        -c commit.gpgsign=false commit -qm "The files under test"
    build_consumer -DMEMSEAM_PTX_ARCH= "-DREPOSITORY=file://$scratch/repository" \
        "-DCOMMIT=$(git -C repository rev-parse HEAD)"

    [ -d out/_deps/memseam-build/src ] || fail "memseam was not built where it was expected"
    for part in conformance examples tests tools; do
        [ ! -e out/_deps/memseam-build/$part ] || fail "the consumer's build has memseam's $part"
    done
    grep -qx 'CMAKE_BUILD_TYPE:STRING=' out/CMakeCache.txt || fail "memseam set the build type"
}

unset CMAKE_BUILD_TYPE
"check_$way"
