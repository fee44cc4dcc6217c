tracelens_sources(sources .)
add_library(tracelens_platform STATIC ${sources})
tracelens_hosted(tracelens_platform)
# An object of its own, so that the tests can link the transport of macOS in its place.
set_source_files_properties(sharing_linux.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(tracelens_platform PUBLIC
  TRACELENS_LIBRARY_FROM_COMMAND="../lib/libtrace${CMAKE_SHARED_LIBRARY_SUFFIX}")
target_link_libraries(tracelens_platform PUBLIC tracelens_base tracelens_protocol Threads::Threads)
