#!/bin/sh
# Usage: build.sh FOLDER
#
# Builds the manual's site in FOLDER/html. Any warning is a failure.
set -eu
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/../.."

cmake/venv.sh "$out/tools" 'sphinx>=8.1,<10' 'myst-parser>=4,<6' 'breathe>=4.36,<6' furo
export DOXYGEN_OUTPUT="$out"
doxygen docs/site/Doxyfile
"$out/tools/bin/sphinx-build" -q -E -W -c docs/site -d "$out/cache" . "$out/html"
echo "The manual starts at $out/html/index.html"
