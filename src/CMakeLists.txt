add_library(karush STATIC)
# Each folder is one batch, as in r/configure.
foreach(folder backends base certify data io kernel simd solvers svm table)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "(simd/routines|cuda/absent|base/(posix|windows)/[^/]*).cpp$")
  add_library(karush_${folder} OBJECT ${sources})
  set_target_properties(karush_${folder} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(karush_${folder} PRIVATE karush_internals)
  target_sources(karush PRIVATE $<TARGET_OBJECTS:karush_${folder}>)
endforeach()
target_compile_options(karush_data PRIVATE $<$<CONFIG:Release>:-O3>)
target_compile_options(karush_kernel PRIVATE $<$<CONFIG:Release>:-O3>)
set_source_files_properties(solvers/linear/local_sums.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
target_compile_definitions(karush_base PRIVATE KARUSH_VERSION="${PROJECT_VERSION}")

# These stay apart: windows.h makes macros of common words, and the tests of the GPU's source link
# their own in the place of absent.cpp.
set_target_properties(karush PROPERTIES UNITY_BUILD OFF)
set(system base/$<IF:$<PLATFORM_ID:Windows>,windows,posix>)
target_sources(karush PRIVATE ${system}/atomic_file.cpp ${system}/system.cpp)
if(KARUSH_CUDA)
  target_sources(karush PRIVATE $<TARGET_OBJECTS:karush_cuda>)
  target_link_libraries(karush PRIVATE ${karush_cuda_libraries})
else()
  target_sources(karush PRIVATE backends/cuda/absent.cpp)
endif()

add_library(karush::karush ALIAS karush)
target_compile_features(karush PUBLIC cxx_std_20)
target_include_directories(karush PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(karush PRIVATE Threads::Threads $<BUILD_INTERFACE:karush_internals>)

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
# simd/routines.h asks the compiler the same question.
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_QUIET ON)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
check_cxx_symbol_exists(__x86_64__ "" KARUSH_FOR_X86_64)
if(KARUSH_FOR_X86_64)
  add_instruction_set(avx2 -mavx2 -mfma)
  set(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
  add_instruction_set(avx512 ${avx512})
  add_instruction_set(avx512_vnni ${avx512} -mavx512vnni)
endif()
