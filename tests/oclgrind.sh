#!/bin/sh
# Runs a command, and fails if Oclgrind logs anything: it reports faults but leaves the status 0.
# The log is a pipe, because each new context would truncate a file.
# Oclgrind deletes an image as if it were a buffer.
export ASAN_OPTIONS="${ASAN_OPTIONS:-}:new_delete_type_mismatch=0"
exec 4>&1
log=$(OCLGRIND_LOG=/dev/fd/3 "$@" 3>&1 >&4)
status=$?
if [ -n "$log" ]; then
    printf 'Oclgrind logged:\n%s\n' "$log" | head -n 200
    exit 1
fi
exit $status
