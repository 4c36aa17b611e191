#!/bin/sh
# Usage: windows_syntax.sh KERNELS_FOLDER [API=HEADERS_FOLDER]...
#
# Puts the library, with those back ends, through MinGW's compiler. It makes no code, to be quick.
set -eu
compiler=x86_64-w64-mingw32-gcc
command -v $compiler >/dev/null || { echo "MinGW is not installed."; exit 77; }
kernels=$1
shift
cd "$(dirname "$0")/../../src"

left_out="^./(os/(posix|linux)|(backends|interop)/metal"
for api in cuda opencl vulkan; do
    case " $* " in *" $api="*) ;; *) left_out="$left_out|(backends|interop)/$api" ;; esac
done
for pair in "$@"; do
    shift
    set -- "$@" "-DSM_HAVE_$(echo "${pair%%=*}" | tr a-z A-Z)" -idirafter "${pair#*=}"
done

# MSVC has no arrays of variable length. The last macro keeps out the compiler's headers for AVX,
# which are most of windows.h.
find . -name '*.c' | grep -vE "$left_out)" | xargs $compiler -fsyntax-only -std=c11 -Wall -Wextra \
    -Wpedantic -Wshadow -Wvla -Werror -I. -I../include "-I$kernels" -D_WIN32_WINNT=0x0A00 \
    -DCL_TARGET_OPENCL_VERSION=120 -D_X86INTRIN_H_INCLUDED "$@"
