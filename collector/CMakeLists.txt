add_subdirectory(profile)
add_subdirectory(symbols)

tracelens_sources(sources symbolize server output patch inspect/holders inspect decode track platform)
add_library(tracelens_collector STATIC ${sources})
tracelens_hosted(tracelens_collector)
# It would load neighbouring counters as one vector, which stalls after a free has stored one of them alone.
target_compile_options(tracelens_collector PRIVATE -fno-tree-slp-vectorize)
# An object of its own, so that the tests can link the transport of macOS in its place.
set_source_files_properties(platform/sharing_linux.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(tracelens_collector PUBLIC
  TRACELENS_LIBRARY_FROM_COMMAND="../lib/libtrace${CMAKE_SHARED_LIBRARY_SUFFIX}")
target_link_libraries(tracelens_collector PUBLIC tracelens_symbols ${CMAKE_DL_LIBS})
if(LINUX)
  # Before glibc 2.34, timer_create is in a library of its own.
  target_link_libraries(tracelens_collector PUBLIC rt)
endif()
