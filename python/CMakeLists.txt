find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT nanobind_DIR)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core STABLE_ABI NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE karush karush_internals)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()
if(WIN32)
  # In a cross build, nanobind would ask the host's Python.
  set_target_properties(_core PROPERTIES SUFFIX .pyd)
endif()
if(SKBUILD)
  install(TARGETS _core DESTINATION karush)
  install(FILES _karush_command.py DESTINATION .)
  file(GLOB licence ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${licence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled RENAME nanobind.txt)
  if(NOT KARUSH_CLI)
    # pip hides a build's warnings, so `karush` prints this when it is run.
    file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/absent.txt
      "karush was built without its command, as ${why_no_command}. See docs/install.md.\n")
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/absent.txt DESTINATION karush/bin)
  endif()
else()
  # Beside the package's sources, so that PYTHONPATH=python imports the whole of it.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/karush)
endif()
