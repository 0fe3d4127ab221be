find_package(benchmark REQUIRED)

add_executable(hot_loops hot_loops.cpp)
target_link_libraries(hot_loops PRIVATE karush karush_internals benchmark::benchmark)
target_compile_options(hot_loops PRIVATE -ffp-contract=fast)

add_library(onedal_avx2 MODULE onedal_avx2.cpp)
