#!/bin/sh
# Usage: expect.sh PATTERN... -- COMMAND...
#
# Passes if the command succeeds and each pattern matches a line that it prints. CTest's own
# PASS_REGULAR_EXPRESSION ignores the exit status.
set -eu
patterns=
while [ "$1" != -- ]; do
    patterns="$patterns$1
"
    shift
done
shift

status=0
output=$("$@" 2>&1) || status=$?
printf '%s\n' "$output"
[ $status = 0 ] || exit $status
printf '%s' "$patterns" | while IFS= read -r pattern; do
    if ! printf '%s\n' "$output" | grep -Eq -- "$pattern"; then
        echo "No line matches: $pattern"
        exit 1
    fi
done
