#!/bin/sh
# Usage: ios.sh FOLDER ZIG_VENV HALIDE_HEADERS HALIDE_GENERATOR
#
# Compiles the C files of the Swift package for iOS and the Simulator, with the headers of Apple's C
# library that zig ships. Nothing is linked or run.
set -eu
folder=$1 halide=$3 generator=$4
zig=$("$2/bin/python" -c 'import ziglang; print(ziglang.__path__[0])')
source=$(cd "$(dirname "$0")/../.." && pwd)
target=$source/swift/Sources/CMemseam
rm -rf "$folder"
mkdir -p "$folder"

fail() {
    echo "$1" >&2
    exit 1
}

clang() {
    "$zig/zig" clang -nostdinc -Wall -Wextra -Wunguarded-availability -Werror -I "$target/include" "$@" \
        -isystem "$zig/lib/include" -isystem "$zig/lib/libc/include/any-darwin-any"
}
compile() { clang -std=gnu11 -D_GNU_SOURCE -DSM_HAVE_METAL -I "$target/src" -I "$target/generated" "$@"; }

# What the manifest does not exclude.
cd "$target"
sed -n '/exclude: \[/,/\]/p' "$source/Package.swift" | grep -o '"[^"]*"' | tr -d '"' >"$folder/excluded"
files=$(find src/ generated -name '*.c' | grep -v -F -f "$folder/excluded")

for triple in arm64-apple-ios13 arm64-apple-ios13-simulator; do
    for file in $files; do
        compile -target $triple -c "$file" -o "$folder/$triple-$(echo "$file" | tr / -).o"
    done
done

# App Store Connect wants a reason for each of these. The privacy manifest gives one for fstat.
strings -a "$folder"/*.o >"$folder/names"
grep -qx _fstat "$folder/names" || fail "The imports cannot be read."
if grep -Ex '_(l?stat|fstatat|f?statv?fs|f?getattrlist(at|bulk)?|mach_absolute_time)' "$folder/names" |
    grep -Evx '_l?stat|_fstatat'; then
    fail "PrivacyInfo.xcprivacy gives no reason for these imports."
fi
grep -q NSPrivacyAccessedAPICategoryFileTimestamp "$source/swift/Sources/MemseamPrivacy/PrivacyInfo.xcprivacy"

# A block's function is signed with its address. paciza would sign it as a plain function pointer.
compile -target arm64e-apple-ios17 -O1 -S src/backends/metal/blocks.c -o "$folder/blocks.s"
if grep -w paciza "$folder/blocks.s" || ! grep -qw pacia "$folder/blocks.s"; then
    fail "On arm64e, a block's function is signed wrongly."
fi

# Only zig's own driver knows how to set up its C++ library.
"$generator" -g brighten -f brighten_metal -e static_library,c_header -o "$folder" target=arm-64-ios-metal
ZIG_GLOBAL_CACHE_DIR=$folder/cache "$zig/zig" c++ -target aarch64-ios.13.0 -std=c++17 -w -c -o "$folder/example.o" \
    -I "$target/include" -I "$source/integrations/halide/include" -I "$folder" -isystem "$halide" \
    -idirafter "$zig/lib/libc/include/any-darwin-any" "$source/examples/halide_ios/brighten.cpp"
