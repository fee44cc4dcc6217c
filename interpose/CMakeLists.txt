add_subdirectory(protocol)

tracelens_sources(sources hooks runtimes/dotnet runtimes/python record link unwind platform)
if(APPLE)
  # The other files of hooks/ define libc's own names, which is not how dyld interposes.
  set(shared_hooks "call|call_arguments|call_effects|children|exit|heap_events|real|start|.*_darwin")
  set(hooks ${sources})
  list(FILTER hooks INCLUDE REGEX "^hooks/(${shared_hooks})\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "^hooks/")
  list(APPEND sources ${hooks})
endif()
add_library(trace SHARED ${sources})
tracelens_strict(trace)
target_link_libraries(trace PRIVATE tracelens_protocol)
target_compile_definitions(trace PRIVATE TRACELENS_COMMAND_FROM_LIBRARY="../bin/tracelens")

# -O2 in every build type: a hook that passes its call on must do so by a jump, and leave no frame in the stack.
# -fno-builtin, or the compiler assumes things of the functions that we define.
# No stack protector: it reads thread-local storage, which a child of clone may lack.
target_compile_options(trace PRIVATE -O2 -fvisibility=hidden -fno-exceptions -fno-rtti -fno-threadsafe-statics
  -fno-stack-protector -fasynchronous-unwind-tables -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -U_FORTIFY_SOURCE)

# A vector load of two words that were just stored one by one waits until both have reached the cache.
target_compile_options(trace PRIVATE -fno-tree-slp-vectorize)
if(TRACELENS_CPU STREQUAL "x86_64")
  # Without this, a prefetch for writing is one for reading. Every 64-bit CPU has the instruction or ignores it.
  target_compile_options(trace PRIVATE -mprfchw)
endif()

# The usual way through each of these hooks then lies in one line of the cache.
set_source_files_properties(hooks/heap.cpp PROPERTIES COMPILE_OPTIONS -falign-functions=64)

# Linked as C, so that a use of the C++ library fails here. Bound at load, since a hook may run where the loader cannot.
set_target_properties(trace PROPERTIES LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
# On macOS, keeps the build folder out of the library's own name.
set_target_properties(trace PROPERTIES INSTALL_NAME_DIR @rpath BUILD_WITH_INSTALL_NAME_DIR ON)
if(LINUX)
  # Only libunwind's headers are needed: the library is loaded on request. A build for another libc may use those of
  # the build machine, but not the rest of their folder. The prefix keeps them apart from LLVM's libunwind.h.
  find_path(TRACELENS_INCLUDE_unwind libunwind-${TRACELENS_CPU}.h PATHS /usr/include
            PATH_SUFFIXES ${TRACELENS_CPU}-linux-gnu REQUIRED)
  file(GLOB unwind_headers ${TRACELENS_INCLUDE_unwind}/libunwind*.h)
  file(COPY ${unwind_headers} DESTINATION third_party/nongnu)
  set_source_files_properties(unwind/libunwind_linux.cpp PROPERTIES
                              COMPILE_OPTIONS -isystem${CMAKE_CURRENT_BINARY_DIR}/third_party)
  target_link_options(trace PRIVATE -Wl,-z,defs,-z,now,-z,nodelete,-Bsymbolic,--hash-style=gnu)
endif()
if("glibc" IN_LIST TRACELENS_PLATFORM)
  # See platform/old_releases_glibc.cpp.
  foreach(name IN ITEMS dlsym dlerror pthread_key_create pthread_setspecific pthread_getcpuclockid
                        clock_gettime __isoc23_strtol __isoc23_strtoul)
    target_link_options(trace PRIVATE -Wl,--wrap=${name})
  endforeach()
endif()
if(APPLE)
  # For the weak imports of hooks/heap_darwin.cpp, which an older SDK does not list.
  target_link_options(trace PRIVATE -Wl,-undefined,dynamic_lookup)
endif()
if("musl" IN_LIST TRACELENS_PLATFORM)
  target_link_options(trace PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/hooks/hidden_musl.map)
endif()
