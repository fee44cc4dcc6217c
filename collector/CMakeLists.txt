add_subdirectory(profile)
add_subdirectory(platform)
add_subdirectory(symbols)

tracelens_sources(sources symbolize server output patch inspect/holders inspect decode track)
add_library(tracelens_collector STATIC ${sources})
tracelens_hosted(tracelens_collector)
# It would load neighbouring counters as one vector, which stalls after a free has stored one of them alone.
target_compile_options(tracelens_collector PRIVATE -fno-tree-slp-vectorize)
target_link_libraries(tracelens_collector PUBLIC tracelens_symbols ${CMAKE_DL_LIBS})
if(LINUX)
  # Before glibc 2.34, timer_create is in a library of its own.
  target_link_libraries(tracelens_collector PUBLIC rt)
endif()
