# tracelens_sources(OUT FOLDER...): the sources directly in each folder. A file whose name ends in an OS, a libc or a
# CPU (linux.cpp, exit_musl.cpp, jump_x86_64.S) is built for that alone. "posix" is for any OS but Linux.
# With TRACELENS_UNITY a folder is one translation unit, so its files must not repeat a local name.
function(tracelens_sources out)
  set(foreign linux darwin posix glibc musl x86_64 aarch64)
  list(REMOVE_ITEM foreign ${TRACELENS_PLATFORM})
  list(JOIN foreign "|" foreign)
  set(all)
  foreach(folder IN LISTS ARGN)
    file(GLOB found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp ${folder}/*.S)
    list(FILTER found EXCLUDE REGEX "(^|[/_])(${foreign})(_x86_64|_aarch64|_test)?\\.(cpp|S)$")
    cmake_path(ABSOLUTE_PATH folder NORMALIZE OUTPUT_VARIABLE group)
    cmake_path(RELATIVE_PATH group BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${group} group)
    set_source_files_properties(${found} PROPERTIES UNITY_GROUP ${group})
    list(APPEND all ${found})
  endforeach()
  set(${out} ${all} PARENT_SCOPE)
endfunction()

function(tracelens_strict target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
endfunction()

# For all code outside the traced program.
function(tracelens_hosted target)
  tracelens_strict(${target})
  if(TRACELENS_UNITY)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                          UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
    # gcc takes an included source file for a header, in which a type of an unnamed namespace would be a mistake.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  if(TARGET tracelens_headers)
    target_precompile_headers(${target} REUSE_FROM tracelens_headers)
  endif()
  if(TRACELENS_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${TRACELENS_SANITIZE} -fno-sanitize-recover=all -g)
    string(REPLACE "fuzzer-no-link," "" runtime ${TRACELENS_SANITIZE})
    target_link_options(${target} PUBLIC -fsanitize=${runtime})
  endif()
endfunction()
