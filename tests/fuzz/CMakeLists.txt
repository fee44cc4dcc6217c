# Built only with clang and -DTRACELENS_SANITIZE=fuzzer-no-link,address,undefined, as test_fuzzers.py does.
# In other builds the sources are only listed, which gives clang-tidy their flags.
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  tracelens_hosted(${name})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  if(name STREQUAL "profile_fuzzer")
    target_link_libraries(${name} PRIVATE tracelens_viewer)
  else()
    target_link_libraries(${name} PRIVATE tracelens_collector)
  endif()
endforeach()
