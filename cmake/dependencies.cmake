# The core's dependencies are headers alone. Debian and PyPI both carry them, and none of them
# reaches the public API.

if(SKBUILD)
  # PyPI's fmt has no wheel for Windows, and the headers in the one for Linux are the same.
  if(WIN32)
    find_package(Python REQUIRED COMPONENTS Interpreter)
    execute_process(COMMAND_ERROR_IS_FATAL ANY
      COMMAND ${Python_EXECUTABLE} -m pip install --quiet --upgrade --no-deps --only-binary :all:
              --platform manylinux_2_28_x86_64 --target ${PROJECT_BINARY_DIR}/fmt "cmeel-fmt>=9,<13")
    list(APPEND CMAKE_PREFIX_PATH ${PROJECT_BINARY_DIR}/fmt)
  endif()
  # PyPI's packages keep their files one level below site-packages, which is on the prefix path.
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH)
    list(APPEND package_prefixes "${prefix}/cmeel.prefix" "${prefix}/nlohmann_json")
  endforeach()
  list(PREPEND CMAKE_PREFIX_PATH ${package_prefixes})
endif()

find_package(Threads REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
# Their CMake packages are absent from PyPI's copy, or belong to one system.
find_path(KARUSH_FMT_INCLUDE_DIR fmt/format.h REQUIRED)
find_path(KARUSH_JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)

# What code that sees the private headers in src/ needs.
add_library(karush_internals INTERFACE)
target_include_directories(karush_internals INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(karush_internals SYSTEM INTERFACE
  ${KARUSH_FMT_INCLUDE_DIR} ${KARUSH_JSON_INCLUDE_DIR})
target_link_libraries(karush_internals INTERFACE Eigen3::Eigen)
target_compile_definitions(karush_internals INTERFACE EIGEN_DONT_PARALLELIZE FMT_HEADER_ONLY)
