/* The one symbol that NVIDIA's bindings look up in libcuda.so.1. Through it they ask for every
 * other function, and it passes each request to driver.py in the calling Python process. */

#include <stdint.h>

extern int PyGILState_Ensure(void);
extern void PyGILState_Release(int);
extern void *PyImport_ImportModule(const char *);
extern void *PyObject_CallMethod(void *, const char *, const char *, ...);
extern void *PyLong_AsVoidPtr(void *);
extern void PyErr_Print(void);

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *found) {
    int state = PyGILState_Ensure();
    void *module = PyImport_ImportModule("tests.arithmetic.cuda.emulator.driver");
    void *address = module ? PyObject_CallMethod(module, "address_of", "s", name) : 0;
    if (!address) PyErr_Print();
    *function = address ? PyLong_AsVoidPtr(address) : 0;
    PyGILState_Release(state);
    if (found) *found = !*function;
    return 0;
}
