// A Python extension whose one function keeps a block of the given size.
#include <Python.h>

static PyObject* keep_block(PyObject* module, PyObject* size) {
  (void)module;
  return PyBool_FromLong(malloc(PyLong_AsSize_t(size)) != NULL);
}

static PyMethodDef methods[] = {{"keep_block", keep_block, METH_O, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "extension", .m_methods = methods};

PyMODINIT_FUNC PyInit_extension(void) { return PyModule_Create(&definition); }
