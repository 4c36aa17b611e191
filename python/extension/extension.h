// What the files of memseam._native share. The extension only converts arguments: the classes are
// written in Python. A handle is a capsule, which frees its object when the last reference goes, so
// no thread can free one under another's call.
#ifndef PYTHON_EXTENSION_H
#define PYTHON_EXTENSION_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <memseam/dlpack.h>
#include <memseam/memseam.h>

typedef enum handle_kind {
    DEVICE_HANDLE,
    BUFFER_HANDLE,
    IMAGE_HANDLE,
    KERNEL_HANDLE,
    RECORDING_HANDLE,
    LOAN_HANDLE,
    TENSOR_HANDLE,
    LEGACY_TENSOR_HANDLE,
    HOST_MEMORY_HANDLE
} handle_kind;

// For every call that may wait, if only for the device's lock.
#define WITHOUT_GIL(statement)                      \
    do {                                            \
        PyThreadState *saved = PyEval_SaveThread(); \
        statement;                                  \
        PyEval_RestoreThread(saved);                \
    } while (0)

// Makes such a call, and returns None or raises.
#define RETURN_STATUS(call)                                                     \
    do {                                                                        \
        seam_status outcome;                                                    \
        WITHOUT_GIL(outcome = (call));                                          \
        return outcome == SEAM_OK ? Py_NewRef(Py_None) : raise_status(outcome); \
    } while (0)

// Lets a signal handler's exception, such as KeyboardInterrupt, end this thread's next wait.
void watch_signals(void);

// Raises the exception for `status`, with the library's message, and returns NULL. An exception
// that has ended a wait stays.
PyObject *raise_status(seam_status status);

// A handle that owns `object`, and keeps `owner`, which may be NULL, until the object is freed.
PyObject *new_handle(handle_kind kind, void *object, PyObject *owner);

// Converters for the format "O&", which unlike "I" and "K" drop no bits. A span is (buffer, offset,
// size).
int to_device(PyObject *handle, void *out);
int to_buffer(PyObject *handle, void *out);
int to_image(PyObject *handle, void *out);
int to_kernel(PyObject *handle, void *out);
int to_recording(PyObject *handle, void *out);
int to_loan(PyObject *handle, void *out);
int to_u32(PyObject *number, void *out);
int to_u64(PyObject *number, void *out);
int to_size(PyObject *number, void *out);
int to_span(PyObject *tuple, void *out);

extern PyMethodDef device_functions[], buffer_functions[], kernel_functions[], work_functions[],
    image_functions[], dlpack_functions[];

#endif
