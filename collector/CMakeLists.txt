add_subdirectory(profile)
add_subdirectory(symbols)
add_subdirectory(jit)
