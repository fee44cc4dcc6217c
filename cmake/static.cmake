# A command that runs under any libc, beside a library that was built for that libc.
add_subdirectory(interpose/protocol)
configure_file(${TRACELENS_STATIC_WITH_LIBRARY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtrace.so COPYONLY)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtrace.so DESTINATION lib)

set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
add_link_options(-static)
# What libelf and libdw need in turn.
set(CMAKE_CXX_STANDARD_LIBRARIES "-lz -llzma -lbz2")
add_compile_definitions(TRACELENS_FOR_MUSL)
