# What libarchive decompresses with, and utf8proc, as static libraries. scripts/bundle builds this.
cmake_minimum_required(VERSION 3.21)
project(codecs C)

file(GLOB sources ${SOURCES}/zlib/*.c ${SOURCES}/lz4/lib/*.c ${SOURCES}/libzstd/lib/common/*.c
  ${SOURCES}/libzstd/lib/compress/*.c ${SOURCES}/libzstd/lib/decompress/*.c)
foreach(name blocksort bzlib compress crctable decompress huffman randtable)
  list(APPEND sources ${SOURCES}/bzip2/${name}.c)
endforeach()
add_library(codecs STATIC ${sources})
target_compile_definitions(codecs PRIVATE HAVE_UNISTD_H ZSTD_DISABLE_ASM)

add_library(utf8proc STATIC ${SOURCES}/utf8proc/utf8proc.c)
target_compile_definitions(utf8proc PRIVATE UTF8PROC_STATIC)

add_subdirectory(${SOURCES}/xz-utils xz EXCLUDE_FROM_ALL)
add_dependencies(codecs liblzma)

install(TARGETS codecs utf8proc)
install(FILES $<TARGET_FILE:liblzma> DESTINATION lib RENAME liblzma.a)
install(DIRECTORY ${SOURCES}/xz-utils/src/liblzma/api/ TYPE INCLUDE)
foreach(header zlib/zlib.h zlib/zconf.h bzip2/bzlib.h lz4/lib/lz4.h lz4/lib/lz4hc.h
    libzstd/lib/zstd.h utf8proc/utf8proc.h)
  install(FILES ${SOURCES}/${header} TYPE INCLUDE)
endforeach()
