# Numbers the connected regions of a picture on any device. To stay short, its kernels are written
# once, in the dialect of src/kernels; your own would be native, as those of brighten are.
if(NOT TARGET memseam_stb)
  return()
endif()

add_executable(label_regions main.c host.c)
target_link_libraries(label_regions PRIVATE memseam::memseam_static memseam_stb)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.kernel)
memseam_embed_kernels(label_regions PREFIX label_ PTX FILES ${kernels})
