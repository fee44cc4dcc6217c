function(tracelens_platform_tool name)
  add_executable(${name} ${ARGN})
  tracelens_hosted(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

tracelens_platform_tool(name_mach_o name_mach_o.cpp)
target_link_libraries(name_mach_o PRIVATE tracelens_symbols)

if(NOT LINUX)
  return()
endif()

if(TRACELENS_CPU STREQUAL "x86_64")
  tracelens_platform_tool(read_rules read_rules_x86_64.cpp
    "$<FILTER:$<TARGET_OBJECTS:trace>,INCLUDE,/(code_reading_x86_64|frame_info|platform/(linux|seccomp_linux|bpf_linux))\\.cpp>")
endif()

# The product once more, in posix/, linked with the transport, the search for collectors and the source of
# signals that macOS uses.
add_library(trace_posix SHARED ${PROJECT_SOURCE_DIR}/interpose/platform/transport_posix.cpp
  "$<FILTER:$<TARGET_OBJECTS:trace>,EXCLUDE,(transport|start_collector)_linux>")
foreach(property IN ITEMS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_LIBRARIES LINK_OPTIONS)
  get_target_property(value trace ${property})
  set_property(TARGET trace_posix PROPERTY ${property} ${value})
endforeach()
set_target_properties(trace_posix PROPERTIES OUTPUT_NAME trace LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/posix/lib)

# The linker then has no reason to take sharing_linux.cpp from its archive.
add_executable(tracelens_posix ${PROJECT_SOURCE_DIR}/collector/platform/sharing_posix.cpp
  ${PROJECT_SOURCE_DIR}/cli/launch/control_posix.cpp ${PROJECT_SOURCE_DIR}/cli/launch/signal_source_posix.cpp
  "$<FILTER:$<TARGET_OBJECTS:tracelens>,EXCLUDE,launch/(control|signal_source)_linux>")
tracelens_hosted(tracelens_posix)
get_target_property(libraries tracelens LINK_LIBRARIES)
target_link_libraries(tracelens_posix PRIVATE ${libraries})
set_target_properties(tracelens_posix PROPERTIES OUTPUT_NAME tracelens
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/posix/bin)
