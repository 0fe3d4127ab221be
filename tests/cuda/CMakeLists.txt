# Each program brings its own src/backends/cuda, so the linker leaves the library's alone.

add_library(karush_device_test OBJECT device_test.cpp gram_test.cpp)
target_link_libraries(karush_device_test PRIVATE karush_test_support)

if(KARUSH_CUDA_TESTS)
  add_executable(karush_gpu_tests)
  target_link_libraries(karush_gpu_tests PRIVATE
    karush_cuda karush_device_test karush_test_support ${karush_cuda_libraries})
  add_test(NAME gpu COMMAND karush_gpu_tests)
  set_tests_properties(gpu PROPERTIES SKIP_REGULAR_EXPRESSION "CUDA finds no GPU")
endif()

add_library(karush_host_back_end OBJECT host_back_end.cpp)
target_link_libraries(karush_host_back_end PRIVATE karush_internals)
add_executable(karush_host_back_end_tests)
target_link_libraries(karush_host_back_end_tests PRIVATE
  karush_host_back_end karush_device_test karush_test_support)
# Its blocks are small, so the other tests cross their edges in much less time.
add_test(NAME gpu_source_on_host COMMAND karush_host_back_end_tests --gtest_filter=-FullSizeBlocks.*)
