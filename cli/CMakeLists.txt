find_package(CLI11 REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
find_package(utf8cpp REQUIRED)
find_library(KARUSH_UNICODE_LIBRARY utf8proc REQUIRED)
find_path(KARUSH_MUSTACHE_DIR kainjow/mustache.hpp REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(karush_cli ${sources})
set_target_properties(karush_cli PROPERTIES
  OUTPUT_NAME karush RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(karush_cli PRIVATE .)
target_link_libraries(karush_cli PRIVATE
  karush karush_internals CLI11::CLI11 LibArchive::LibArchive ZLIB::ZLIB utf8cpp
  ${KARUSH_UNICODE_LIBRARY})
install(TARGETS karush_cli)

# The report's template is compiled in, as a raw string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/page.mustache)
file(READ html/page.mustache page)
file(CONFIGURE OUTPUT page.mustache.inc CONTENT "R\"page(@page@)page\"" @ONLY)
target_include_directories(karush_cli SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${KARUSH_MUSTACHE_DIR})

if(KARUSH_LIBSVM_LINKS)
  foreach(tool svm-train svm-predict svm-scale)
    file(CREATE_LINK karush ${PROJECT_BINARY_DIR}/${tool} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/${tool} TYPE BIN)
  endforeach()
endif()
