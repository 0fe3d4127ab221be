file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(karush_cli ${sources})
set_target_properties(karush_cli PROPERTIES
  OUTPUT_NAME karush RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(karush_cli PRIVATE .)
target_include_directories(karush_cli SYSTEM PRIVATE
  ${KARUSH_CLI11_DIR} ${KARUSH_MUSTACHE_DIR} ${KARUSH_UNICODE_DIR} ${KARUSH_UTFCPP_DIR})
target_link_libraries(karush_cli PRIVATE
  karush karush_internals LibArchive::LibArchive ZLIB::ZLIB ${KARUSH_UNICODE_LIBRARY}
  ${karush_static_libraries})
if(WIN32)
  enable_language(RC)
  add_library(karush_manifest OBJECT windows.rc)
  set_target_properties(karush_manifest PROPERTIES COMPILE_OPTIONS "")
  target_link_libraries(karush_cli PRIVATE karush_manifest)
endif()
if(SKBUILD)
  # python/_karush_command.py starts it there.
  set_target_properties(karush_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS karush_cli DESTINATION karush/bin)
else()
  install(TARGETS karush_cli)
endif()

# The report's template is compiled in, as a raw string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/page.mustache)
file(READ html/page.mustache page)
file(CONFIGURE OUTPUT page.mustache.inc CONTENT "R\"page(@page@)page\"" @ONLY)
target_include_directories(karush_cli SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(KARUSH_LIBSVM_LINKS)
  foreach(tool svm-train svm-predict svm-scale)
    file(CREATE_LINK karush ${PROJECT_BINARY_DIR}/${tool} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/${tool} TYPE BIN)
  endforeach()
endif()
