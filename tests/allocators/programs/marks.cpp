// The same program as C++.
#include "marks.c"
