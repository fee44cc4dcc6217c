tracelens_sources(sources .)
add_library(tracelens_profile STATIC ${sources})
tracelens_hosted(tracelens_profile)
target_link_libraries(tracelens_profile PUBLIC tracelens_base)
