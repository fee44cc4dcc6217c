// A plug-in's private build of a well-known library.
const char* own_copy(void) { return "the plug-in's own copy"; }
