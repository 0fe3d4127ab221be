# One libFuzzer program for each parser. scripts/fuzz builds and runs them.

add_library(karush_fuzz_entry OBJECT entry.cpp)
target_link_libraries(karush_fuzz_entry PUBLIC karush karush_internals)

add_custom_target(fuzzers)
foreach(parser libsvm_text karush_model libsvm_model scale_file mps)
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
