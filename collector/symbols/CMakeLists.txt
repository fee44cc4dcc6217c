tracelens_sources(sources . dotnet jit native python)
add_library(tracelens_symbols STATIC ${sources})
tracelens_hosted(tracelens_symbols)
target_link_libraries(tracelens_symbols PUBLIC tracelens_profile tracelens_platform)

# It converts UTF-16 with <codecvt>, which newer C++ libraries deprecate without offering another way.
set_source_files_properties(dotnet/nettrace.cpp PROPERTIES COMPILE_OPTIONS -Wno-deprecated-declarations)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  foreach(name dw elf deflate lzma zstd)
    find_library(TRACELENS_LIB_${name} ${name} REQUIRED)
    target_link_libraries(tracelens_symbols PRIVATE ${TRACELENS_LIB_${name}})
  endforeach()
endif()
