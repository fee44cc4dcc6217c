tracelens_sources(sources . dotnet)
add_library(tracelens_jit STATIC ${sources})
tracelens_hosted(tracelens_jit)
tracelens_sees(tracelens_jit collector/jit interpose/wire)
target_link_libraries(tracelens_jit PUBLIC tracelens_symbols)

# It converts UTF-16 with <codecvt>, which newer C++ libraries deprecate without offering another way.
set_source_files_properties(dotnet/nettrace.cpp PROPERTIES COMPILE_OPTIONS -Wno-deprecated-declarations)
