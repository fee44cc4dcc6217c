tracelens_sources(sources .)
add_library(tracelens_top STATIC ${sources})
tracelens_hosted(tracelens_top)
target_link_libraries(tracelens_top PUBLIC tracelens_viewer Threads::Threads)

# The command is also the collector, so one more shared library would slow the start of every traced program.
if(LINUX)
  foreach(name IN ITEMS ncursesw tinfo)
    find_library(TRACELENS_LIB_${name} NAMES lib${name}.a ${name} REQUIRED)
    target_link_libraries(tracelens_top PRIVATE ${TRACELENS_LIB_${name}})
  endforeach()
  target_link_libraries(tracelens_top PRIVATE ${CMAKE_DL_LIBS})
endif()

# The few functions and constants that curses_library.h uses are the same in every ncurses, so any header serves.
if(CMAKE_CROSSCOMPILING)
  find_path(TRACELENS_INCLUDE_curses curses.h PATHS /usr/include /usr/local/include REQUIRED NO_CMAKE_FIND_ROOT_PATH)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include)
  foreach(header IN ITEMS curses.h ncurses_dll.h unctrl.h)
    file(CREATE_LINK ${TRACELENS_INCLUDE_curses}/${header} ${CMAKE_CURRENT_BINARY_DIR}/include/${header} SYMBOLIC)
  endforeach()
  target_include_directories(tracelens_top SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
endif()
