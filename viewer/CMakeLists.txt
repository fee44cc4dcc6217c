tracelens_sources(sources query report diff check export)
add_library(tracelens_viewer STATIC ${sources})
tracelens_hosted(tracelens_viewer)
target_link_libraries(tracelens_viewer PUBLIC tracelens_profile)

add_subdirectory(page)
add_subdirectory(top)
