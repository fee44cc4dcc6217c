// An extension that calls back, allocates with and without the GIL, and loses references.
#include <Python.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

static void* volatile kept;

static PyObject* call_back(PyObject* module, PyObject* function) {
  (void)module;
  return PyObject_CallObject(function, NULL);
}

static PyObject* keep_block(PyObject* module, PyObject* size) {
  (void)module;
  const size_t bytes = PyLong_AsSize_t(size);
  Py_BEGIN_ALLOW_THREADS;
  free(kept);
  kept = malloc(bytes);
  Py_END_ALLOW_THREADS;
  Py_RETURN_NONE;
}

// Until the process ends, as a daemon thread may.
static PyObject* churn(PyObject* module, PyObject* unused) {
  (void)module;
  (void)unused;
  PyEval_SaveThread();
  for (;;) free(malloc(64));
  return NULL;
}

static void on_alarm(int number) {
  (void)number;
  getpid();
}

// Makes a traced call at any moment, such as while the interpreter links a frame.
static PyObject* interrupt_every(PyObject* module, PyObject* microseconds) {
  (void)module;
  const struct timeval gap = {0, PyLong_AsLong(microseconds)};
  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &(struct itimerval){gap, gap}, NULL);
  Py_RETURN_NONE;
}

static PyObject* lose_bytes(PyObject* module, PyObject* size) {
  (void)module;
  if (PyBytes_FromStringAndSize(NULL, PyLong_AsSsize_t(size)) == NULL) return NULL;
  Py_RETURN_NONE;
}

// The garbage collector knows of a list, and so has a pointer to it.
static PyObject* lose_list(PyObject* module, PyObject* item) {
  (void)module;
  PyObject* list = PyList_New(0);
  if (list == NULL || PyList_Append(list, item) != 0) return NULL;
  Py_RETURN_NONE;
}

static PyObject* lose_argument(PyObject* module, PyObject* argument) {
  (void)module;
  Py_INCREF(argument);
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"call_back", call_back, METH_O, NULL},
                                {"keep_block", keep_block, METH_O, NULL},
                                {"churn", churn, METH_NOARGS, NULL},
                                {"interrupt_every", interrupt_every, METH_O, NULL},
                                {"lose_bytes", lose_bytes, METH_O, NULL},
                                {"lose_list", lose_list, METH_O, NULL},
                                {"lose_argument", lose_argument, METH_O, NULL},
                                {NULL, NULL, 0, NULL}};
static struct PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT, .m_name = "lossy", .m_methods = methods};

PyMODINIT_FUNC PyInit_lossy(void) {
  PyObject* module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
  if (module != NULL) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
  return module;
}
