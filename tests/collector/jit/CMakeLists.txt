tracelens_unit_test(jit_test tracelens_symbols)

foreach(tool resolve_managed damage_files)
  add_executable(${tool} ${tool}.cpp)
  tracelens_hosted(${tool})
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${tool} PRIVATE tracelens_symbols)
endforeach()
