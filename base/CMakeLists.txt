tracelens_sources(sources .)
add_library(tracelens_base STATIC ${sources})
tracelens_hosted(tracelens_base)
target_link_libraries(tracelens_base PUBLIC nlohmann_json::nlohmann_json fmt::fmt tsl::robin_map)
