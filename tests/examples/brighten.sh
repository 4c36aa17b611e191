#!/bin/sh
# Usage: brighten.sh BRIGHTEN PICTURES good|bad|default
#
# Runs the example as a user would, on the device in MEMSEAM_DEVICE.
set -eu
brighten=$1 pictures=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"$pictures" make .

# refused MESSAGE ARGUMENT...
refused() {
    message=$1
    shift
    status=0
    "$brighten" "$@" >/dev/null 2>errors || status=$?
    cat errors
    [ $status = 1 ] || [ $status = 2 ]
    grep -qF "$message" errors
}

case $3 in
good)
    for picture in alpha.png photo.jpg; do
        "$brighten" $picture out.png >report
        cat report
        grep -q "^device: .*(${MEMSEAM_DEVICE%%:*})" report
        "$pictures" compare $picture out.png
    done
    ;;
bad)
    echo "not a picture" >text.png
    : >empty.png
    refused "cannot open missing.png: No such file" missing.png
    refused "cannot read .: Is a directory" .
    for picture in text.png empty.png cut.png; do
        refused "cannot decode a PNG or JPEG from $picture: " $picture
    done
    refused "cannot create nowhere/out.png: No such file" alpha.png nowhere/out.png
    refused "usage: brighten" --help
    (export MEMSEAM_DEVICE=abacus && refused abacus alpha.png)
    [ ! -e brightened.png ]
    ;;
default)
    "$brighten" >report
    cat report
    grep -q "3840 x 2160" report
    [ -s brightened.png ]
    ;;
esac
