# The command once more, in races/, with the collector under ThreadSanitizer. The viewer has no threads, so its usual
# build serves.
if(NOT TRACELENS_RACE_TESTS OR NOT LINUX OR TRACELENS_SANITIZE)
  return()
endif()

add_library(tracelens_collector_races STATIC)
foreach(part IN ITEMS tracelens_collector tracelens_symbols tracelens_platform tracelens_profile tracelens_base)
  get_target_property(folder ${part} SOURCE_DIR)
  get_target_property(sources ${part} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} NORMALIZE)
    get_source_file_property(group ${source} TARGET_DIRECTORY ${part} UNITY_GROUP)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    target_sources(tracelens_collector_races PRIVATE ${source})
  endforeach()
endforeach()
tracelens_hosted(tracelens_collector_races)
set_target_properties(tracelens_collector_races PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
# Warnings are the usual build's business.
target_compile_options(tracelens_collector_races PUBLIC -fsanitize=thread -Og -g1 PRIVATE -w)
target_link_options(tracelens_collector_races PUBLIC -fsanitize=thread)
# The linker takes nothing from the usual archives but their flags and libraries, since this one comes first.
target_link_libraries(tracelens_collector_races PUBLIC tracelens_collector)

# Of an inline function the linker keeps the first copy, which must be an instrumented one: so the command's own objects
# come after the whole collector.
add_library(tracelens_command_objects STATIC $<TARGET_OBJECTS:tracelens>)
set_target_properties(tracelens_command_objects PROPERTIES LINKER_LANGUAGE CXX)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_executable(tracelens_races ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
get_target_property(libraries tracelens LINK_LIBRARIES)
target_link_libraries(tracelens_races PRIVATE
  "$<LINK_LIBRARY:WHOLE_ARCHIVE,tracelens_collector_races,tracelens_command_objects>" ${libraries})
set_target_properties(tracelens_races PROPERTIES OUTPUT_NAME tracelens EXPORT_COMPILE_COMMANDS OFF
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/races/bin)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/races)
file(CREATE_LINK ../lib ${PROJECT_BINARY_DIR}/races/lib SYMBOLIC)
