# The object library karush_cuda, which replaces src/backends/cuda/absent.cpp.

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND "$ENV{CUDAARCHS}" STREQUAL "")
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
# CMake before 3.25.2 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

add_library(karush_cuda OBJECT
  ${PROJECT_SOURCE_DIR}/src/backends/cuda/cuda.cu ${PROJECT_SOURCE_DIR}/src/backends/cuda/stream.cu)
target_include_directories(karush_cuda PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
set_target_properties(karush_cuda PROPERTIES CUDA_STANDARD 20 COMPILE_OPTIONS "")
target_compile_options(karush_cuda PRIVATE --extended-lambda --expt-relaxed-constexpr
  $<$<BOOL:${KARUSH_WERROR}>:-Werror=all-warnings>)
set(karush_cuda_libraries CUDA::cudart_static CUDA::cublas)
