tracelens_unit_test(interpose_test tracelens_protocol Threads::Threads)
# The ring's memory ordering is what this program tests.
if(NOT TRACELENS_SANITIZE)
  target_compile_options(interpose_test PRIVATE -fsanitize=thread -g)
  target_link_options(interpose_test PRIVATE -fsanitize=thread)
endif()
