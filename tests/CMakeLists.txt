find_package(GTest REQUIRED)

add_library(karush_test_support OBJECT cpp/support.cpp)
target_link_libraries(karush_test_support PUBLIC karush karush_internals GTest::gtest)
target_include_directories(karush_test_support PUBLIC cpp)
target_compile_definitions(karush_test_support PRIVATE
  KARUSH_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# The tests spend their time in the library, so optimising them only slows the build.
target_compile_options(karush_test_support INTERFACE -O0)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*_test.cpp)
add_executable(karush_tests ${sources})
target_link_libraries(karush_tests PRIVATE karush_test_support GTest::gtest_main)
target_compile_definitions(karush_tests PRIVATE KARUSH_CUDA=$<BOOL:${KARUSH_CUDA}>)

add_test(NAME library COMMAND karush_tests)
# Everything again, on the narrower paths that this processor would not choose.
add_test(NAME library_portable COMMAND karush_tests)
set_tests_properties(library_portable PROPERTIES ENVIRONMENT KARUSH_SIMD=portable)

add_subdirectory(cuda)
add_subdirectory(fuzz)
