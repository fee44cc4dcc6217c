tracelens_unit_test(interpose_test tracelens_protocol Threads::Threads)
# The memory ordering of the ring and of the solo protocol is what this program tests.
if(NOT TRACELENS_SANITIZE)
  target_compile_options(interpose_test PRIVATE -fsanitize=thread -g)
  target_link_options(interpose_test PRIVATE -fsanitize=thread)
endif()
if(LINUX)
  target_sources(interpose_test PRIVATE ${PROJECT_SOURCE_DIR}/interpose/platform/bpf_linux.cpp)
endif()
