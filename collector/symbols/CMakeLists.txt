# Names for addresses in files.
