add_executable(ask_atos ask_atos.cpp)
tracelens_hosted(ask_atos)
set_target_properties(ask_atos PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(ask_atos PRIVATE tracelens_symbols)
