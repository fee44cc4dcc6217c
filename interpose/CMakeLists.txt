# The preloaded library.
