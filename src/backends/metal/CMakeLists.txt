# Metal needs no headers, so it is built wherever its 64-bit types hold. Away from Apple's systems
# it runs only on a library that stands in for Metal.
if(CMAKE_SIZEOF_VOID_P EQUAL 8 AND NOT ANDROID AND NOT WIN32)
  memseam_add_backend(metal)
endif()
