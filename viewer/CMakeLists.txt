tracelens_sources(sources query report diff check export)
add_library(tracelens_viewer STATIC ${sources})
tracelens_hosted(tracelens_viewer)
tracelens_sees(tracelens_viewer viewer)
target_link_libraries(tracelens_viewer PUBLIC tracelens_profile)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/page/CMakeLists.txt)
  add_subdirectory(page)
endif()
