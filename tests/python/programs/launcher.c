// Like the python executable, but with the interpreter in a shared library.
#include <Python.h>

int main(int argc, char** argv) { return Py_BytesMain(argc, argv); }
