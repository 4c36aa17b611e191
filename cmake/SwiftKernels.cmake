# A script. SwiftPM runs no CMake, so the built-in kernels are committed for it, as C and as MSL.
# This writes them into FOLDER. With -DCHECK=ON it compares that with what is committed.
cmake_minimum_required(VERSION 3.20)

get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(committed "${root}/swift/Sources/CMemseam/generated")
if(NOT FOLDER)
  set(FOLDER "${committed}")
endif()
set(banner "// Made from src/kernels by `make generated`. Do not edit it.\n")
set(PRELUDES "${root}/src/kernels/prelude")

# Turns the text in `variable` into C string literals, one for each line.
function(quote variable)
  string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" text "${${variable}}")
  string(REPLACE "\n" "\\n\"\n    \"" text "${text}")
  set(${variable} "    \"${text}\"" PARENT_SCOPE)
endfunction()

function(write_kernel KERNEL ENTRY)
  set(STEM "${FOLDER}/expanded/${ENTRY}")
  include("${CMAKE_CURRENT_LIST_DIR}/ExpandKernel.cmake")
  get_filename_component(name "${KERNEL}" NAME)
  set(before "${head}")
  set(after "#line ${code_line}\n${code}")
  quote(before)
  quote(after)
  file(WRITE "${FOLDER}/${ENTRY}.c" "${banner}${head}
#include \"kernels/prelude/cpu.h\"
#include \"kernels/${name}\"

static const char metal_text[] =
${before}
#include \"sm_prelude.h\"
${after};

const seam_kernel_desc ${ENTRY}_kernel = {
    .entry = \"${ENTRY}\",
    .group = {GROUP_X, GROUP_Y, GROUP_Z},
    .alignment = ALIGNMENT,
    .cpu = run_range,
    .metal = metal_text,
};
")
endfunction()

file(GLOB stale "${FOLDER}/sm_*")
file(REMOVE "${FOLDER}/sm_kernels.h" ${stale})
file(GLOB kernels "${root}/src/kernels/*.kernel")
set(declarations "")
foreach(kernel IN LISTS kernels)
  get_filename_component(name "${kernel}" NAME_WE)
  write_kernel("${kernel}" sm_${name})
  string(APPEND declarations "extern const seam_kernel_desc sm_${name}_kernel;\n")
endforeach()
file(REMOVE_RECURSE "${FOLDER}/expanded")
file(WRITE "${FOLDER}/sm_kernels.h" "${banner}#pragma once\n#include <memseam/memseam.h>\n${declarations}")
file(READ "${PRELUDES}/metal.metal" prelude)
quote(prelude)
file(WRITE "${FOLDER}/sm_prelude.h" "${banner}${prelude}\n")

if(CHECK)
  execute_process(COMMAND diff -r -x .clang-format "${committed}" "${FOLDER}" RESULT_VARIABLE differs)
  if(differs)
    message(FATAL_ERROR "The Swift package's kernels are out of date. Run `make generated`.")
  endif()
endif()
