# One libFuzzer program for each parser. scripts/fuzz builds and runs them.

add_library(karush_fuzz_entry OBJECT entry.cpp)
target_link_libraries(karush_fuzz_entry PUBLIC karush karush_internals)

set(parsers libsvm_text karush_model libsvm_model scale_file mps)
if(KARUSH_CLI)
  list(APPEND parsers table)
endif()
add_custom_target(fuzzers)
foreach(parser ${parsers})
  # Any compiler checks the sources.
  add_library(karush_fuzz_${parser} OBJECT ${parser}.cpp)
  target_link_libraries(karush_fuzz_${parser} PUBLIC karush_fuzz_entry)
  if(KARUSH_FUZZ)
    add_executable(fuzz_${parser} $<TARGET_OBJECTS:karush_fuzz_${parser}>)
    target_link_libraries(fuzz_${parser} PRIVATE karush_fuzz_entry)
    target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${parser})
  endif()
endforeach()

# The syntax of tables is read by the command.
if(KARUSH_CLI)
  set(cli ${PROJECT_SOURCE_DIR}/cli)
  target_include_directories(karush_fuzz_table PRIVATE ${cli})
  if(KARUSH_FUZZ)
    file(GLOB table_sources ${cli}/table/*.cpp)
    list(FILTER table_sources EXCLUDE REGEX training_table)
    target_sources(karush_fuzz_table PRIVATE ${table_sources})
    target_include_directories(karush_fuzz_table SYSTEM PRIVATE ${KARUSH_UTFCPP_DIR})
  endif()
endif()
