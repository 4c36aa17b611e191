# Compiles generator.cpp with one installation of Halide, and runs it. Halide's own CMake package
# does this well for one version, but the tests need two in one build.
include_guard(GLOBAL)

# memseam_add_halide_generator(<name> <folder of Halide.h> <libHalide>)
function(memseam_add_halide_generator name headers library)
  add_executable(${name} "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/generator.cpp")
  target_include_directories(${name} SYSTEM PRIVATE "${headers}")
  target_link_libraries(${name} PRIVATE "${library}" Threads::Threads)
  target_compile_options(${name} PRIVATE -O0 -g0 -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
endfunction()

# memseam_add_halide_pipelines(<name> <generator> [<api> ...])
#
# Makes the static library <name> of Halide's runtime and these pipelines: brighten_cpu, and for
# each GPU API brighten_<api>, mixed_<api>, whose last stage is on the CPU, and table_<api>, which
# has a table compiled in. Its users get SEAM_HALIDE_<API> defined.
# The APIs default to those of this system.
function(memseam_add_halide_pipelines name generator)
  get_target_property(headers ${generator} INCLUDE_DIRECTORIES)

  # Not "host", so that the programs also run on older processors than this one.
  set(base x86-64)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "arm64|aarch64")
    set(base arm-64)
  endif()
  if(APPLE)
    string(APPEND base -osx)
    set(apis metal)
  else()
    string(APPEND base -linux)
    set(apis opencl cuda)
  endif()
  if(ARGN)
    set(apis ${ARGN})
  endif()
  get_property(built GLOBAL PROPERTY MEMSEAM_BACKENDS)
  string(JOIN "|" built cpu ${built})
  list(FILTER apis INCLUDE REGEX "${built}")

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}_generated")
  file(MAKE_DIRECTORY "${folder}")
  add_library(${name} STATIC)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${name} SYSTEM INTERFACE "${headers}" "${folder}")
  target_link_libraries(${name} INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
  if(APPLE)
    target_link_libraries(${name} INTERFACE "-framework Metal" "-framework Foundation")
  endif()

  macro(generate object)
    add_custom_command(OUTPUT "${folder}/${object}.o" DEPENDS ${generator} VERBATIM
      COMMAND ${generator} -o "${folder}" -e object,c_header ${ARGN})
    target_sources(${name} PRIVATE "${folder}/${object}.o")
  endmacro()

  generate(brighten_cpu -g brighten -f brighten_cpu target=${base}-no_runtime)
  foreach(api IN LISTS apis)
    # Halide's default is PTX for GPUs that today's drivers have dropped.
    string(REPLACE cuda cuda-cuda_capability_61 target target=${base}-${api}-no_runtime)
    generate(brighten_${api} -g brighten -f brighten_${api} ${target})
    generate(mixed_${api} -g brighten -f mixed_${api} ${target} store_on_cpu=true)
    generate(table_${api} -g brighten -f table_${api} ${target} use_table=true)
    string(TOUPPER ${api} upper)
    target_compile_definitions(${name} INTERFACE SEAM_HALIDE_${upper})
  endforeach()
  string(JOIN - target target=${base} ${apis})
  generate(runtime -r runtime ${target})
endfunction()
