#!/bin/sh
# Usage: venv.sh FOLDER REQUIREMENT...
#
# Installs tools from PyPI into a virtual environment, unless they are there already.
set -eu
folder=$1
shift
if [ "$(cat "$folder/requirements" 2>/dev/null)" != "$*" ]; then
    python3 -m venv "$folder"
    "$folder/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check "$@"
    echo "$*" >"$folder/requirements"
fi
