# The C++ header, whose allocator must suit every vendor.
if(NOT CMAKE_CXX_COMPILER_LOADED OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(cmocka REQUIRED)
add_executable(cpp_test cpp_test.cpp)
target_include_directories(cpp_test SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
target_link_libraries(cpp_test PRIVATE memseam::memseam_static ${CMOCKA_LIBRARIES} Threads::Threads)
memseam_test(cpp ON each_api cuda.discrete opencl.mali SLOW cards opencl_models COMMAND cpp_test)
