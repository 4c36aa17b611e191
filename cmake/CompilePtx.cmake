# A script. Compiles STEM.cu to STEM.ptx for ARCH.
#
# nvcc marks PTX with its own version, which every older driver refuses. So the mark is lowered to
# the oldest under which ptxas, which knows when each instruction came, still takes the code.
cmake_minimum_required(VERSION 3.20)

execute_process(COMMAND "${NVCC}" -ptx -arch=${ARCH} -Wno-deprecated-gpu-targets -o "${STEM}.ptx" "${STEM}.cu"
  COMMAND_ERROR_IS_FATAL ANY)
file(READ "${STEM}.ptx" code)
string(REGEX MATCH "\n\\.version ([0-9.]+)" mark "${code}")
set(newest ${CMAKE_MATCH_1})
string(REPLACE compute_ sm_ machine "${ARCH}")

# The first is that of CUDA 11.0, the oldest that memseam runs on.
foreach(version 7.0 7.1 7.4 7.8 8.0 8.6 8.7 8.8)
  if(NOT version VERSION_LESS newest)
    break()
  endif()
  string(REPLACE "${mark}" "\n.version ${version}" older "${code}")
  file(WRITE "${STEM}.older.ptx" "${older}")
  execute_process(COMMAND "${NVCC}" -cubin -Xptxas -O0 -arch=${machine} -o "${STEM}.cubin" "${STEM}.older.ptx"
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(NOT failed)
    file(WRITE "${STEM}.ptx" "${older}")
    break()
  endif()
endforeach()
file(REMOVE "${STEM}.older.ptx" "${STEM}.cubin")
