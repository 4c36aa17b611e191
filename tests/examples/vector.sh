#!/bin/sh
# Usage: vector.sh PROGRAM shared|mirrored|any
#
# Runs examples/vector, which checks its own results, and then checks what it says of its memory.
set -eu
output=$("$1") || { echo "$output"; exit 1; }
echo "$output"

expect() {
    echo "$output" | grep -q "$1" || { echo "No line matches: $1"; exit 1; }
}

[ "$2" = any ] || expect "^placement: $2\$"
if echo "$output" | grep -q '^placement: shared$'; then
    expect '^moved: 0 bytes up, 0 bytes down$'
else
    expect '^moved: [1-9][0-9]* bytes up, [1-9][0-9]* bytes down$'
fi

# The loader ignores a bad layer silently, and PoCL alone would pass for every sharing model.
if [ -n "${OPENCL_MODEL:-}" ]; then
    expect "^device: .*[Mm]odel"
fi
