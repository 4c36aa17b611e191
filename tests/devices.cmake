# The devices that tests run on, and memseam_test, which runs a command on some of them.

# device(<name> <MEMSEAM_DEVICE> <placement> <groups> [IF <variable>] [<NAME=value> ...])
#
# <placement> is what wrapped pages get with no flag, or "any" where that depends on the machine. A
# device is left out where the library lacks its API, or where <variable> is false.
function(device name which placement groups)
  cmake_parse_arguments(PARSE_ARGV 4 arg "" IF "")
  string(REGEX REPLACE ":.*" "" api "${which}")
  get_property(apis GLOBAL PROPERTY MEMSEAM_BACKENDS)
  set(present "")
  if(api STREQUAL "cpu" OR api IN_LIST apis)
    set(present ${name})
  endif()
  if(arg_IF)
    if(NOT ${arg_IF})
      set(present "")
    endif()
  endif()
  foreach(group ${name} ${groups})
    set_property(GLOBAL APPEND PROPERTY MEMSEAM_GROUPS ${group})
    set_property(GLOBAL APPEND PROPERTY MEMSEAM_GROUP_${group} ${present})
  endforeach()
  set_property(GLOBAL PROPERTY MEMSEAM_PLACEMENT_${name} ${placement})
  set_property(GLOBAL PROPERTY MEMSEAM_ENVIRONMENT_${name} MEMSEAM_DEVICE=${which} ${arg_UNPARSED_ARGUMENTS})
endfunction()

function(opencl_model profile placement groups)
  if(OPENCL_MODEL_PROFILES)
    opencl_model_environment(${profile} environment)
  endif()
  if(NOT groups STREQUAL "opencl_vendors")
    list(APPEND groups opencl_models)
  endif()
  device(opencl.${profile} opencl ${placement} "${groups}" ${environment} IF OPENCL_MODEL_PROFILES)
endfunction()

function(vulkan_model profile placement groups)
  if(VULKAN_MODEL_PROFILES)
    vulkan_model_environment(${profile} environment)
  endif()
  if(NOT groups STREQUAL "vulkan_vendors")
    list(APPEND groups vulkan_models)
  endif()
  device(vulkan.${profile} vulkan ${placement} "${groups}" ${environment} IF VULKAN_MODEL_PROFILES)
endfunction()

function(metal_model machine placement groups)
  device(metal.${machine} metal ${placement} "metal_models;${groups}" METAL_MODEL=${machine}
    MEMSEAM_METAL_LIBRARY=$<TARGET_FILE:metal_model> IF has_metal_model)
endfunction()

function(cuda_model machine placement groups)
  device(cuda.${machine} cuda ${placement} "cuda_models;${groups}" CUDA_MODEL=${machine}
    MEMSEAM_CUDA_LIBRARY=$<TARGET_FILE:cuda_model> IF has_cuda_model)
endfunction()

set(linux OFF)
set(mac OFF)
if(NOT CMAKE_CROSSCOMPILING)
  string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" Linux linux)
  set(mac ${APPLE})
endif()
if(TARGET metal_model)
  set(has_metal_model ON)
endif()
if(TARGET cuda_model)
  set(has_cuda_model ON)
endif()
# Each OpenCL device sees one driver, through the system's loader: CUDA's own ignores the choice.
set(loader "MEMSEAM_OPENCL_LIBRARY=${OPENCL_MODEL_LOADER}")
find_library(OCLGRIND_DRIVER oclgrind-rt-icd PATH_SUFFIXES oclgrind)

# The groups:
#   each_api      one device that shares memory for each API but CUDA
#   cards         a model of a discrete GPU for each API
#   <api>_models  the models of that API, but for
#   <api>_vendors those that add a rule or two to another, and so run less in `make test`
#   newer         drivers that a test installs. A test of one NEEDS the fixture of the same name
#   similar       these reach little of the library that the others do not, so they run less in `make test`
#   gpus          real hardware. A test of these must exit with 77 where there is none
device(cpu       cpu             shared each_api)
device(pocl      opencl          shared each_api ${loader} OCL_ICD_VENDORS=pocl.icd IF linux)
device(rusticl   opencl          any    similar  ${loader} OCL_ICD_VENDORS=rusticl.icd RUSTICL_ENABLE=llvmpipe IF linux)
device(oclgrind  opencl          any    similar  ${loader} OCL_ICD_VENDORS=${OCLGRIND_DRIVER} IF linux)
device(lavapipe  vulkan:llvmpipe shared each_api IF linux)
device(metal.mac metal           any    each_api IF mac)

set(prefix "${NEWER_DRIVERS}/lavapipe26/prefix")
device(lavapipe26 vulkan shared newer IF NEWER_DRIVERS "LD_LIBRARY_PATH=${prefix}/lib"
  "VK_DRIVER_FILES=${prefix}/share/vulkan/icd.d/lvp_icd.x86_64.json"
  "VK_LAYER_PATH=${prefix}/share/vulkan/explicit_layer.d" VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
  VK_KHRONOS_VALIDATION_VALIDATE_SYNC=true VK_LOADER_LAYERS_DISABLE=~implicit~)
set(prefix "${NEWER_DRIVERS}/pocl7/prefix")
device(pocl7 opencl shared newer IF NEWER_DRIVERS "MEMSEAM_OPENCL_LIBRARY=${prefix}/lib/libOpenCL.so.1"
  "OCL_ICD_VENDORS=${prefix}/etc/OpenCL/vendors")
device(intel-cpu opencl shared newer IF NEWER_DRIVERS ${loader} "LD_LIBRARY_PATH=${NEWER_DRIVERS}/intel-cpu/prefix/lib"
  "OCL_ICD_VENDORS=${NEWER_DRIVERS}/intel-cpu/intel.icd")
set(manifest "${NEWER_DRIVERS}/swiftshader/vk_swiftshader_icd.json")
device(swiftshader vulkan any newer IF NEWER_DRIVERS "VK_DRIVER_FILES=${manifest}" "VK_ICD_FILENAMES=${manifest}")

opencl_model(intel           shared   "")
opencl_model(intel-discrete  mirrored similar)
opencl_model(mali            mirrored similar)
opencl_model(mali-import-r5  shared   "")
opencl_model(mali-import-r6  shared   similar)
opencl_model(mali-import-r12 shared   similar)
opencl_model(mali-svm        mirrored "")
opencl_model(adreno          mirrored "")
opencl_model(amd             mirrored similar)
opencl_model(system-svm      shared   "")
opencl_model(nvidia          mirrored cards)
opencl_model(liar            mirrored similar)
opencl_model(unknown         mirrored opencl_vendors)

vulkan_model(lavapipe     shared   "")
vulkan_model(no-import    mirrored similar)
vulkan_model(non-coherent any      "")
vulkan_model(worst        any      similar)
vulkan_model(discrete     mirrored cards)
vulkan_model(intel        shared   vulkan_vendors)
vulkan_model(amd          mirrored vulkan_vendors)
vulkan_model(mali         mirrored vulkan_vendors)

metal_model(apple            shared   each_api)
metal_model(intel-integrated any      similar)
metal_model(intel-discrete   mirrored cards)

cuda_model(discrete mirrored cards)
cuda_model(coherent shared   "")

device(gpu.cuda   cuda   any gpus)
device(gpu.opencl opencl any gpus)
device(gpu.vulkan vulkan any gpus)
device(gpu.metal  metal  any gpus IF mac)

foreach(api OPENCL VULKAN)
  get_property(known GLOBAL PROPERTY MEMSEAM_GROUPS)
  foreach(profile IN LISTS ${api}_MODEL_PROFILES)
    string(TOLOWER ${api}.${profile} name)
    if(NOT name IN_LIST known)
      message(FATAL_ERROR "The model ${name} has no row in ${CMAKE_CURRENT_LIST_FILE}")
    endif()
  endforeach()
endforeach()

# Sets `out` to the devices that this build has, among those devices and groups.
function(memseam_devices out)
  get_property(known GLOBAL PROPERTY MEMSEAM_GROUPS)
  set(devices "")
  foreach(group IN LISTS ARGN)
    if(NOT group IN_LIST known)
      message(FATAL_ERROR "tests/devices.cmake has no device or group called ${group}")
    endif()
    get_property(members GLOBAL PROPERTY MEMSEAM_GROUP_${group})
    list(APPEND devices ${members})
  endforeach()
  list(REMOVE_DUPLICATES devices)
  set(${out} "${devices}" PARENT_SCOPE)
endfunction()

# memseam_test(<name> [ON <devices>] [SLOW <devices>] [EXCEPT <devices>] COMMAND <command>
#              [ENVIRONMENT ...] [EXPECT <pattern> ...] [REJECT <pattern> ...] [LABELS ...]
#              [NEEDS <fixture>] [ALONE])
#
# Adds <name>.<device> for each device or group, with its API as a label. Those that only SLOW names
# get the label `slow`, which leaves them to `make test-all`. The command must succeed, print a line
# for each EXPECT, and print nothing that REJECT matches. <PLACEMENT> in the command stands for the
# device's placement. A test that compares times runs ALONE.
function(memseam_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg ALONE NEEDS "ON;SLOW;EXCEPT;COMMAND;ENVIRONMENT;EXPECT;REJECT;LABELS")
  memseam_devices(quick ${arg_ON})
  memseam_devices(devices ${arg_ON} ${arg_SLOW})
  memseam_devices(excepted ${arg_EXCEPT})
  memseam_devices(gpus gpus)
  list(REMOVE_ITEM devices "" ${excepted})

  list(POP_FRONT arg_COMMAND program)
  if(TARGET "${program}")
    set(program $<TARGET_FILE:${program}>)
  endif()
  if(arg_EXPECT)
    list(PREPEND program "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect.sh" ${arg_EXPECT} --)
  endif()
  # cmocka succeeds when it has skipped every test.
  list(APPEND arg_REJECT "PASSED  . 0 test")

  foreach(device IN LISTS devices)
    get_property(environment GLOBAL PROPERTY MEMSEAM_ENVIRONMENT_${device})
    get_property(placement GLOBAL PROPERTY MEMSEAM_PLACEMENT_${device})
    string(REPLACE <PLACEMENT> ${placement} arguments "${arg_COMMAND}")
    string(REGEX MATCH "=([a-z]+)" api "${environment}")
    set(labels ${CMAKE_MATCH_1} ${arg_LABELS})
    if(NOT device IN_LIST quick)
      list(APPEND labels slow)
    endif()
    # Oclgrind reports a fault and leaves the status 0.
    set(launcher "")
    if(device STREQUAL "oclgrind")
      set(launcher "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/oclgrind.sh")
    endif()

    add_test(NAME ${name}.${device} COMMAND ${launcher} ${program} ${arguments})
    # Only hardware may be missing.
    if(device IN_LIST gpus)
      list(APPEND labels gpu)
      set_tests_properties(${name}.${device} PROPERTIES SKIP_RETURN_CODE 77)
    endif()
    set_tests_properties(${name}.${device} PROPERTIES ENVIRONMENT "${environment};${arg_ENVIRONMENT}"
      FAIL_REGULAR_EXPRESSION "${arg_REJECT}" FIXTURES_REQUIRED "${arg_NEEDS}" LABELS "${labels}" TIMEOUT 600
      RUN_SERIAL ${arg_ALONE})
  endforeach()
endfunction()
