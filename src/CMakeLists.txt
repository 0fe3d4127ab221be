file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "simd/routines.cpp$")
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "base/posix/[^/]*$")
else()
  list(FILTER sources EXCLUDE REGEX "base/windows/[^/]*$")
endif()
if(KARUSH_CUDA)
  list(FILTER sources EXCLUDE REGEX "backends/cuda/absent.cpp$")
  list(APPEND sources $<TARGET_OBJECTS:karush_cuda>)
endif()
add_library(karush STATIC ${sources})
if(KARUSH_CUDA)
  target_link_libraries(karush PRIVATE ${karush_cuda_libraries})
endif()
add_library(karush::karush ALIAS karush)
target_compile_features(karush PUBLIC cxx_std_20)
target_include_directories(karush PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(karush PRIVATE Threads::Threads $<BUILD_INTERFACE:karush_internals>)
set_source_files_properties(data/row_products.cpp data/statistics.cpp
  kernel/bounds/bounded_expansion.cpp kernel/bounds/sum_bound.cpp kernel/encoding/encoded_rows.cpp
  kernel/encoding/pack.cpp kernel/gram/cache.cpp solvers/linear/local_sums.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
# The tests of the GPU's source link their own in its place.
set_source_files_properties(backends/cuda/absent.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# windows.h makes macros of common words.
set_source_files_properties(base/windows/atomic_file.cpp base/windows/system.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS KARUSH_VERSION="${PROJECT_VERSION}")

# The hot loops, once for each instruction set. The library chooses among them at run time.
function(add_instruction_set name)
  add_library(karush_${name} OBJECT simd/routines.cpp)
  target_include_directories(karush_${name} PRIVATE . ../include)
  target_compile_definitions(karush_${name} PRIVATE KARUSH_SET=${name} KARUSH_NAMESPACE=in_${name})
  target_compile_options(karush_${name} PRIVATE -O3 -ffp-contract=fast ${ARGN})
  if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # There GCC spills wide vectors with aligned moves to a stack aligned to 16 bytes (its bug 54412).
    target_compile_options(karush_${name} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
  target_sources(karush PRIVATE $<TARGET_OBJECTS:karush_${name}>)
endfunction()

add_instruction_set(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mfma)
  set(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
  add_instruction_set(avx512 ${avx512})
  add_instruction_set(avx512_vnni ${avx512} -mavx512vnni)
endif()
