# A script. Writes STEM.c, which defines ENTRY's description from the files in FORMS and from the
# CPU function in STEM.h.
cmake_minimum_required(VERSION 3.20)

set(field_of.cl opencl)
set(field_of.cu cuda)
set(field_of.metal metal)
set(field_of.ptx ptx)

foreach(form IN LISTS FORMS)
  get_filename_component(extension "${form}" LAST_EXT)
  if(extension STREQUAL ".spirv")
    file(READ "${form}" words)
    string(APPEND arrays "static const uint32_t spirv_words[] = {\n${words}};\n")
    string(APPEND fields "    .spirv = spirv_words,\n    .spirv_size = sizeof spirv_words,\n")
  else()
    # Numbers, because ISO C promises string literals of only 4095 characters.
    set(field ${field_of${extension}})
    file(READ "${form}" bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(APPEND arrays "static const unsigned char ${field}_text[] = {${bytes}0};\n")
    string(APPEND fields "    .${field} = (const char *)${field}_text,\n")
  endif()
endforeach()

file(WRITE "${STEM}.c" "// Made by memseam_embed_kernels.
#include \"${ENTRY}.h\"

${arrays}
const seam_kernel_desc ${ENTRY}_kernel = {
    .entry = \"${ENTRY}\",
    .group = {GROUP_X, GROUP_Y, GROUP_Z},
    .alignment = ALIGNMENT,
    .cpu = run_range,
${fields}};
")
