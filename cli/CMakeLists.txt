tracelens_sources(subcommands .)
tracelens_sources(sources launch inject which)
if(LINUX AND TRACELENS_CPU STREQUAL "x86_64")
  # `attach` runs a process's seccomp filters as the library does.
  list(APPEND sources ../interpose/platform/bpf_linux.cpp)
endif()
add_executable(tracelens ${subcommands} ${sources})
# Every subcommand's file has the same local names.
set_source_files_properties(${subcommands} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Objects of their own, so that the tests can link the code for macOS in their place.
set_source_files_properties(launch/control_linux.cpp launch/signal_source_linux.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
tracelens_hosted(tracelens)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS TRACELENS_VERSION="${PROJECT_VERSION}")
target_link_libraries(tracelens PRIVATE tracelens_viewer tracelens_page tracelens_top tracelens_collector CLI11::CLI11)
if(APPLE)
  # The leak scan has no way to read memory there, and is never called. With TRACELENS_UNITY it is linked all the same.
  target_link_options(tracelens PRIVATE -Wl,-dead_strip)
endif()
