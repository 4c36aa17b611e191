#!/bin/sh
# Usage: seeds.sh FOLDER
#
# Writes the first inputs of the targets that would take long to find a good one by chance.
set -eu
source=$(cd "$(dirname "$0")/../.." && pwd)
folder=$1
mkdir -p "$folder/cubin" "$folder/device_list" "$folder/options" "$folder/spirv" "$folder/text"

# seed TARGET FORMAT..., as printf reads them
seed() {
    target=$1 count=0
    shift
    for format in "$@"; do
        count=$((count + 1))
        # shellcheck disable=SC2059
        printf -- "$format" >"$folder/$target/$count"
    done
}

seed device_list 'cuda,opencl:1,vulkan:llvmpipe,cpu' ' CUDA : 4090 , opencl:Mali' 'metal,cuda:h100'
seed options -1 4096 64KiB 8589934591GiB 4294967295 track,pin '--size=1MiB\0--device\0cpu\0--json'
seed text 'a "label"\\\n\033[2J' '\303\251\342\200\256\360\237\230\200\355\240\200\377' '%0505d\303\251\n'
zeros='\0\0\0\0\0\0\0'
seed cubin "\120\355\125\272\1\0\20\0\10${zeros}contents" \
    "\177ELF%028d\100$zeros\110$zeros%06d\10\0\1\0\10\0\1\0%018d"

for shader in "$source"/tests/vulkan/shaders/*.comp "$source"/conformance/images/*.comp; do
    output=$folder/spirv/$(basename "$shader" .comp)
    [ -e "$output" ] || glslangValidator --quiet --target-env vulkan1.1 -o "$output" "$shader"
done
