# bin/ and lib/ are fixed, since the command and the library find each other by relative paths. /usr/lib is also where
# every loader looks for a bare name.
if(TARGET trace)
  install(TARGETS trace LIBRARY DESTINATION lib)
endif()
configure_file(${PROJECT_SOURCE_DIR}/include/tracelens.h ${PROJECT_BINARY_DIR}/include/tracelens.h COPYONLY)
install(FILES ${PROJECT_SOURCE_DIR}/include/tracelens.h DESTINATION include)
if(TRACELENS_LIBRARY_ONLY)
  return()
endif()

install(TARGETS tracelens RUNTIME DESTINATION bin)
# scripts/cross.sh leaves it there.
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtrace-musl.so DESTINATION lib OPTIONAL)
install(FILES tracelens.bash DESTINATION share/bash-completion/completions RENAME tracelens)
set(TRACELENS_ZSH_FOLDER share/zsh/vendor-completions CACHE STRING "Where zsh looks for completions, under the prefix")
install(FILES tracelens.zsh DESTINATION ${TRACELENS_ZSH_FOLDER} RENAME _tracelens)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/tracelens RENAME copyright)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/tracelens)

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(
    OUTPUT tracelens.1
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man_page.sh $<TARGET_FILE:tracelens> tracelens.1
    DEPENDS tracelens man_page.sh tracelens.1.in
    COMMENT "Writing the man page"
    VERBATIM)
  add_custom_target(man_page ALL DEPENDS tracelens.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tracelens.1 DESTINATION share/man/man1)
endif()

set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${TRACELENS_CPU})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The tracelens authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "allocation and call tracer")
set(CPACK_PACKAGE_DESCRIPTION "Finds out which code allocates a program's memory and makes its calls to libc.")
set(CPACK_STRIP_FILES bin/tracelens)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libunwind8, libc6-dbg")
# The loader would find that package's libtrace.so first.
set(CPACK_DEBIAN_PACKAGE_CONFLICTS libtrace3-dev)
include(CPack)
