#!/bin/sh
# Usage: abi.sh record LIBRARY
#        abi.sh compare LIBRARY [API that it was built without]...
#
# Records the public ABI of the shared library in memseam.abi, or compares it with that. New
# functions pass; a function that is gone, or whose types have changed, fails.
set -eu
action=$1 library=$2
shift 2
here=$(cd "$(dirname "$0")" && pwd)
baseline=$here/memseam.abi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Structs that the public headers do not define stay opaque, and source files lose their folders.
describe() {
    abidw --headers-dir "$here/../../include/memseam" --drop-private-types --drop-undefined-syms \
        --exported-interfaces-only --no-corpus-path --no-comp-dir-path --no-show-locs --short-locs \
        --no-elf-needed --no-architecture --type-id-style hash "$library" >"$scratch/now.abi"
    if grep -E "='/|name='sm_" "$scratch/now.abi"; then
        fail "the description holds those paths or private names"
    fi
}

# libabigail takes a private header for the public one of the same name, and so looks inside an image.
hide_image() {
    sed -e "/<class-decl name='seam_image' size/,/<\/class-decl>/{" -e '/<class-decl/!d' \
        -e "s/size-in-bits='[0-9]*'/is-declaration-only='yes'/" -e 's/>$/\/>/' -e '}' "$1"
}

differs() {
    hide_image "$1" >"$scratch/before.abi"
    hide_image "$scratch/now.abi" >"$scratch/after.abi"
    ! abidiff --no-added-syms --suppressions "$scratch/absent" "$scratch/before.abi" "$scratch/after.abi"
}

if ! readelf -S "$library" | grep -q debug_info; then
    echo "$library has no debug information. Build it as RelWithDebInfo."
    exit 77
fi
describe
if [ "$action" = record ]; then
    cp "$scratch/now.abi" "$baseline"
    exit
fi

: >"$scratch/absent"
for api in "$@"; do
    printf '[suppress_function]\nsymbol_name_regexp = ^seam_%s_\n' "$api" >>"$scratch/absent"
done
if differs "$baseline"; then
    fail "the ABI has changed. If that is meant, raise the major version and run 'make abi'."
fi

# With the wrong options libabigail sees no types and passes everything, so show it a change.
sed "s/\(name='seam_span' size-in-bits='\)[0-9]*/\1128/" "$baseline" >"$scratch/changed.abi"
differs "$scratch/changed.abi" >/dev/null || fail "a struct of another size went unnoticed"
