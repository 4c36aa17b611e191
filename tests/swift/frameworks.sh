#!/bin/sh
# Usage: frameworks.sh FOLDER
#
# Type-checks the Swift module as Apple's systems see it: with Objective-C's types in the C headers,
# and with the declarations in sdk/ and tests/metal/sdk standing in for the frameworks.
set -eu
folder=$1
mkdir -p "$folder"
cd "$(dirname "$0")/../.."

swift_as_on_apple() {
    swiftc -swift-version 6 -warnings-as-errors -module-cache-path "$folder/cache" -I "$folder" \
        -Xfrontend -enable-objc-interop -Xfrontend -disable-objc-attr-requires-foundation-module \
        -I tests/metal/sdk -I swift/Sources/CMemseam/include "$@"
}
for module in IOSurface CoreVideo CoreML; do
    swiftc -emit-module -I "$folder" -module-name $module -o "$folder/$module.swiftmodule" tests/swift/sdk/$module.swift
done
# In this mode an implicit conversion of a pointer gives "broken standard library". Spell it out.
swift_as_on_apple -typecheck -continue-building-after-errors -module-name Memseam swift/Sources/Memseam/*.swift tests/swift/sdk/Uses.swift
