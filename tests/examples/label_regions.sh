#!/bin/sh
# Labels the example's pattern, and then the PNG that this wrote.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
"$1"
"$1" regions.png again.png
test -s again.png
