set(TRACELENS_PAGE_BUNDLE "" CACHE FILEPATH "The bundle.cpp of another build, to use instead of making one")
set(bundle ${TRACELENS_PAGE_BUNDLE})
if(NOT bundle)
  set(bundle ${CMAKE_CURRENT_BINARY_DIR}/bundle.cpp)
endif()

# The packages go in the build folder, so that building leaves the sources as they are.
find_program(NPM npm REQUIRED NO_CMAKE_FIND_ROOT_PATH)
set(web ${PROJECT_SOURCE_DIR}/viewer/web)
set(packages ${CMAKE_CURRENT_BINARY_DIR}/node_modules)

add_custom_command(
  OUTPUT packages.stamp
  COMMAND ${CMAKE_COMMAND} -E copy ${web}/package.json ${web}/package-lock.json .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch packages.stamp
  DEPENDS ${web}/package.json ${web}/package-lock.json
  COMMENT "Installing the page's packages"
  VERBATIM)

file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
add_custom_command(
  OUTPUT bundle.cpp
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${packages} ${packages}/.bin/esbuild ${web}/src/main.tsx
          --bundle --minify --target=es2022 --outdir=. --log-level=warning
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/packages.stamp ${web_sources} ${web}/tsconfig.json embed.cmake
  COMMENT "Bundling the page"
  VERBATIM)

tracelens_sources(sources .)
add_library(tracelens_page STATIC ${sources} ${bundle})
tracelens_hosted(tracelens_page)
target_link_libraries(tracelens_page PUBLIC tracelens_viewer)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  find_library(TRACELENS_LIB_deflate deflate REQUIRED)
  target_link_libraries(tracelens_page PRIVATE ${TRACELENS_LIB_deflate})
endif()
