# A command that needs no library, and so runs under any libc.
set(TRACELENS_STATIC ON)
add_compile_definitions(TRACELENS_STATIC)

# The library's libc is then musl, whatever the command was built with.
if(TRACELENS_STATIC_WITH_LIBRARY)
  add_subdirectory(interpose/protocol)
  configure_file(${TRACELENS_STATIC_WITH_LIBRARY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtrace.so COPYONLY)
  install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtrace.so DESTINATION lib)
  add_compile_definitions(TRACELENS_FOR_MUSL)
endif()

set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
add_link_options(-static)
# What libelf and libdw need in turn. These go at the end of the linker's command.
foreach(name IN ITEMS z lzma bz2 zstd)
  find_library(TRACELENS_LIB_${name} ${name} REQUIRED)
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " ${TRACELENS_LIB_${name}}")
endforeach()
