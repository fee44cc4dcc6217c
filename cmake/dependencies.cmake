find_package(Threads REQUIRED)

set(headers ${PROJECT_BINARY_DIR}/include/third_party)
if(CMAKE_CROSSCOMPILING AND APPLE)
  find_path(TRACELENS_INCLUDE_zlib zlib.h PATHS /usr/include REQUIRED NO_CMAKE_FIND_ROOT_PATH)
  file(COPY ${TRACELENS_INCLUDE_zlib}/zlib.h ${TRACELENS_INCLUDE_zlib}/zconf.h DESTINATION ${headers})
  set(TRACELENS_LIB_z -L${CMAKE_CURRENT_LIST_DIR}/toolchains -lz)
else()
  find_library(TRACELENS_LIB_z z REQUIRED)
endif()

if(NOT CMAKE_CROSSCOMPILING AND NOT TRACELENS_STATIC)
  find_package(nlohmann_json 3.11 REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(fmt REQUIRED)
  find_package(tsl-robin-map REQUIRED)
  return()
endif()

# Debian has no static fmt, so it is used as headers alone.
# The build machine's header-only libraries serve any target. Its libc's headers must not, so each is linked singly.
file(MAKE_DIRECTORY ${headers})
foreach(header IN ITEMS nlohmann/json.hpp CLI/CLI.hpp fmt/format.h tsl/robin_map.h protozero/pbf_writer.hpp)
  cmake_path(GET header PARENT_PATH folder)
  find_path(TRACELENS_INCLUDE_${folder} ${header} PATHS /usr/include /usr/local/include REQUIRED
            NO_CMAKE_FIND_ROOT_PATH)
  file(CREATE_LINK ${TRACELENS_INCLUDE_${folder}}/${folder} ${headers}/${folder} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${headers})
add_compile_definitions(FMT_HEADER_ONLY)
foreach(name IN ITEMS nlohmann_json::nlohmann_json CLI11::CLI11 fmt::fmt tsl::robin_map)
  add_library(${name} INTERFACE IMPORTED)
endforeach()

# Unoptimised, most of a cross build is the parsing of these.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(tracelens_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_precompile_headers(tracelens_headers PRIVATE <algorithm> <filesystem> <functional> <map> <memory> <optional>
  <span> <sstream> <string> <thread> <unordered_map> <variant> <vector> <fmt/format.h> <tsl/robin_map.h>)
