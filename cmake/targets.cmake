# tracelens_sources(OUT FOLDER...): the sources directly in each folder. A file whose name ends in an OS, a libc or a
# CPU (linux.cpp, exit_musl.cpp, jump_x86_64.S) is built for that alone. "posix" is for any OS but Linux.
function(tracelens_sources out)
  set(foreign linux darwin posix glibc musl x86_64 aarch64)
  list(REMOVE_ITEM foreign ${TRACELENS_PLATFORM})
  list(JOIN foreign "|" foreign)
  set(all)
  foreach(folder IN LISTS ARGN)
    file(GLOB found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp ${folder}/*.S)
    list(FILTER found EXCLUDE REGEX "(^|[/_])(${foreign})(_x86_64|_aarch64|_test)?\\.(cpp|S)$")
    list(APPEND all ${found})
  endforeach()
  set(${out} ${all} PARENT_SCOPE)
endfunction()

# tracelens_sees(TARGET FOLDER...): lets TARGET, and what links it, include the headers under those folders.
# The project's root is on no include path, so an include against the architecture's arrows does not compile.
function(tracelens_sees target)
  foreach(folder IN LISTS ARGN)
    string(REPLACE "/" "_" name ${folder})
    set(root ${PROJECT_BINARY_DIR}/include/${name})
    cmake_path(GET folder PARENT_PATH parent)
    file(MAKE_DIRECTORY ${root}/${parent})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
    target_include_directories(${target} PUBLIC ${root})
  endforeach()
endfunction()

function(tracelens_strict target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Werror -Wno-missing-field-initializers)
endfunction()

# For all code outside the traced program.
function(tracelens_hosted target)
  tracelens_strict(${target})
  if(TARGET tracelens_headers)
    target_precompile_headers(${target} REUSE_FROM tracelens_headers)
  endif()
  if(TRACELENS_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${TRACELENS_SANITIZE} -fno-sanitize-recover=all -g)
    string(REPLACE "fuzzer-no-link," "" runtime ${TRACELENS_SANITIZE})
    target_link_options(${target} PUBLIC -fsanitize=${runtime})
  endif()
endfunction()
