# A triple-buffered frame loop. Its kernel is written once, in the dialect of src/kernels.
add_executable(stream main.c)
target_link_libraries(stream PRIVATE memseam::memseam_static)
memseam_embed_kernels(stream PREFIX stream_ PTX FILES invert.kernel)
