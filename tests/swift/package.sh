#!/bin/sh
# Usage: package.sh FOLDER
#
# Builds the Swift package with warnings as errors, and runs its tests and examples on the Metal model.
set -eu
folder=$1
cd "$(dirname "$0")/../.."

swift build --build-tests --scratch-path "$folder" -Xswiftc -warnings-as-errors
for METAL_MODEL in apple intel-discrete intel-integrated; do
    export METAL_MODEL
    swift test --skip-build --scratch-path "$folder"

    # The globals of a script are never released.
    copied='[0-9]*'
    [ $METAL_MODEL != apple ] || copied=0
    METAL_MODEL_LEAKS=allow tests/expect.sh "= 225.0 on .* with $copied bytes" -- "$folder/debug/InPlace"
    METAL_MODEL_LEAKS=allow tests/expect.sh "^4 regions of .121. " "^9 regions of .49. " "^16 regions of .25. " \
        -- "$folder/debug/LabelRegions"
done
