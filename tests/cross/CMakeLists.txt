# Builds memseam for systems that this one is not. Each script configures a build of its own.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING OR MEMSEAM_SANITIZE)
  return()
endif()
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)

set(scripts "${CMAKE_CURRENT_SOURCE_DIR}")
set(venv "${CMAKE_CURRENT_BINARY_DIR}/zig")
add_test(NAME cross.install_zig COMMAND "${PROJECT_SOURCE_DIR}/cmake/venv.sh" "${venv}" ziglang==0.17.1)
set_tests_properties(cross.install_zig PROPERTIES FIXTURES_SETUP zig LABELS "cross;slow" TIMEOUT 600)

# Only these portable headers are visible to the macOS builds.
set(headers "${CMOCKA_INCLUDE_DIR}/cmocka.h")
if(MEMSEAM_STB_HEADERS)
  list(APPEND headers "${MEMSEAM_STB_HEADERS}/stb_image.h" "${MEMSEAM_STB_HEADERS}/stb_image_write.h")
endif()
# To save time, only one of them builds the optional back ends.
set(aarch64_headers "${MEMSEAM_OPENCL_HEADERS}/CL" "${MEMSEAM_VULKAN_HEADERS}/vulkan"
  "${MEMSEAM_VULKAN_HEADERS}/vk_video")
list(FILTER aarch64_headers EXCLUDE REGEX "-NOTFOUND/")
foreach(arch aarch64 x86_64)
  add_test(NAME cross.macos_${arch} COMMAND "${scripts}/macos.sh" ${arch}
    "${CMAKE_CURRENT_BINARY_DIR}/macos_${arch}" "${venv}" ${headers} ${${arch}_headers})
  set_tests_properties(cross.macos_${arch} PROPERTIES FIXTURES_REQUIRED zig)
endforeach()

add_test(NAME cross.qemu_16k_pages COMMAND "${scripts}/qemu.sh" "${CMAKE_CURRENT_BINARY_DIR}/qemu")

set_tests_properties(cross.macos_aarch64 cross.macos_x86_64 cross.qemu_16k_pages PROPERTIES
  LABELS "cross;slow" TIMEOUT 900 SKIP_RETURN_CODE 77
  ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CMAKE_GENERATOR=${CMAKE_GENERATOR};CMOCKA_LIBRARY=${CMOCKA_LIBRARY}")

get_property(apis GLOBAL PROPERTY MEMSEAM_BACKENDS)
list(FILTER apis EXCLUDE REGEX metal)
list(TRANSFORM apis REPLACE "^(opencl|vulkan)$" "\\1=${PROJECT_BINARY_DIR}/\\1-headers")
list(TRANSFORM apis REPLACE "^cuda$" "cuda=${MEMSEAM_CUDA_INCLUDE_DIR}")
add_test(NAME cross.windows
  COMMAND "${scripts}/windows_syntax.sh" "${PROJECT_BINARY_DIR}/src/memseam_objects_kernels" ${apis})
set_tests_properties(cross.windows PROPERTIES LABELS cross SKIP_RETURN_CODE 77)

set(windows "${CMAKE_CURRENT_BINARY_DIR}/windows")
set(under_wine cross.wine.programs)
add_test(NAME cross.wine.install COMMAND "${scripts}/windows.sh" install "${windows}")
add_test(NAME cross.wine.programs COMMAND "${scripts}/windows.sh" programs "${windows}")
foreach(device cpu opencl vulkan)
  add_test(NAME cross.wine.${device} COMMAND "${scripts}/windows.sh" selftest "${windows}" ${device})
  list(APPEND under_wine cross.wine.${device})
endforeach()
set_tests_properties(cross.wine.install ${under_wine} PROPERTIES LABELS "cross;slow" TIMEOUT 1200
  ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CMAKE_GENERATOR=${CMAKE_GENERATOR};VERSION=${PROJECT_VERSION}")
set_tests_properties(cross.wine.install PROPERTIES FIXTURES_SETUP wine)
set_tests_properties(${under_wine} PROPERTIES FIXTURES_REQUIRED wine RESOURCE_LOCK wine)
