# Names for code that a runtime made or mapped itself.
