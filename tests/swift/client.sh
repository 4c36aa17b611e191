#!/bin/sh
# Usage: client.sh FOLDER
#
# Builds the first program of docs/swift.md, and one in C, in a package that depends on ours by a
# git URL. Both run on the Metal model.
set -eu
source=$(cd "$(dirname "$0")/../.." && pwd)
rm -rf "$1"
mkdir -p "$1/Sources/First" "$1/Sources/Plain"
cd "$1"

# The files as they are now, committed or not.
git init --quiet --bare memseam.git
snapshot() { git --git-dir="$PWD/memseam.git" --work-tree="$source" -c user.name=test -c user.email= "$@"; }
snapshot add -- "$source/Package.swift" "$source/swift" "$source/src" "$source/include" \
    "$source/examples/swift" "$source/tests/drivers/metal"
snapshot commit --quiet --message snapshot
snapshot tag 1.0.0

cat >Package.swift <<END
// swift-tools-version:6.0
import PackageDescription

let package = Package(
    name: "client",
    dependencies: [.package(url: "file://$PWD/memseam.git", from: "1.0.0")],
    targets: [
        .executableTarget(name: "First", dependencies: [.product(name: "Memseam", package: "memseam")]),
        .executableTarget(name: "Plain", dependencies: [.product(name: "CMemseam", package: "memseam")]),
    ])
END
first_block() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`\$/q;/^\`\`\`/!p}" "$source/docs/swift.md"; }
first_block metal >default.metal
{ first_block swift && echo 'print(try await brighten())'; } >Sources/First/main.swift
cat >Sources/Plain/main.c <<'END'
#include <memseam/metal.h>

int main(void)
{
    seam_device *device;
    seam_status status = seam_device_open("metal", &device);
    if (status == SEAM_OK)
        status = seam_metal_prepare_for_background(device);
    seam_device_close(device);
    return status;
}
END

swift build --configuration release
METAL_MODEL_DEFAULT_LIBRARY=default.metal "$source/tests/expect.sh" '^225.0$' -- .build/release/First
.build/release/Plain
find .build/release/ -name PrivacyInfo.xcprivacy | grep .
