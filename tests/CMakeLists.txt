find_package(GTest REQUIRED)

# tracelens_unit_test(NAME LIBRARY...): one GoogleTest program from the *_test.cpp files of the current folder.
function(tracelens_unit_test name)
  tracelens_sources(sources .)
  list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
  add_executable(${name} ${sources})
  tracelens_hosted(${name})
  target_compile_options(${name} PRIVATE -O1)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt collector/*/CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
