// The module, its handles and its errors.
#include "extension.h"

#include <stdbool.h>
#include <string.h>

// ---- Errors and signals ------------------------------------------------------------------------

static unsigned long main_thread; // the only one on which Python runs signal handlers

static int check_signals(void *Py_UNUSED(user))
{
    PyGILState_STATE state = PyGILState_Ensure();
    int raised = PyErr_CheckSignals() < 0;
    PyGILState_Release(state);
    return raised;
}

void watch_signals(void)
{
    if (PyThread_get_thread_ident() == main_thread)
        seam_set_interrupt(check_signals, NULL);
}

static PyObject *set_main_thread(PyObject *Py_UNUSED(module), PyObject *number)
{
    main_thread = PyLong_AsUnsignedLong(number);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyObject *raise_status(seam_status status)
{
    if (PyErr_Occurred())
        return NULL;
    // A compiler's log need not be UTF-8.
    const char *text = seam_last_error();
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    PyObject *errors = message ? PyImport_ImportModule("memseam._errors") : NULL;
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "from_status", "sO", seam_status_name(status), message)
               : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return NULL;
}

// ---- Handles -----------------------------------------------------------------------------------

// A capsule's name points at one of these rows, which tells its kind.
static const char names[][24] = {[DEVICE_HANDLE] = "memseam.device",
                                 [BUFFER_HANDLE] = "memseam.buffer",
                                 [IMAGE_HANDLE] = "memseam.image",
                                 [KERNEL_HANDLE] = "memseam.kernel",
                                 [RECORDING_HANDLE] = "memseam.recording",
                                 [LOAN_HANDLE] = "memseam.loan",
                                 [TENSOR_HANDLE] = "memseam.tensor",
                                 [LEGACY_TENSOR_HANDLE] = "memseam.legacy_tensor",
                                 [HOST_MEMORY_HANDLE] = "memseam.host_memory"};

static bool is_abandoned;

// From here on nothing is freed, since freeing waits for work. It is for a process that is ending.
static PyObject *abandon(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    is_abandoned = true;
    Py_RETURN_NONE;
}

static void free_object(handle_kind kind, void *object)
{
    switch (kind) {
    case DEVICE_HANDLE:
        seam_device_close(object);
        break;
    case BUFFER_HANDLE:
        seam_buffer_release(object); // never busy: a loan or an image keeps the handle
        break;
    case IMAGE_HANDLE:
        seam_image_release(object);
        break;
    case KERNEL_HANDLE:
        seam_kernel_release(object);
        break;
    case RECORDING_HANDLE:
        seam_recording_release(object);
        break;
    case LOAN_HANDLE:
        seam_loan_release(object);
        break;
    case TENSOR_HANDLE:
        seam_dlpack_delete(object);
        break;
    case LEGACY_TENSOR_HANDLE:
        seam_dlpack_delete_legacy(object);
        break;
    case HOST_MEMORY_HANDLE:
        seam_host_free(object);
        break;
    }
}

static void destroy_handle(PyObject *handle)
{
    if (is_abandoned)
        return;
    const char *name = PyCapsule_GetName(handle);
    void *object = PyCapsule_GetPointer(handle, name);
    PyObject *owner = PyCapsule_GetContext(handle);
    handle_kind kind = (handle_kind)((size_t)(name - (const char *)names) / sizeof *names);
    WITHOUT_GIL(free_object(kind, object));
    Py_XDECREF(owner);
}

PyObject *new_handle(handle_kind kind, void *object, PyObject *owner)
{
    PyObject *handle = PyCapsule_New(object, names[kind], destroy_handle);
    if (handle)
        PyCapsule_SetContext(handle, Py_XNewRef(owner));
    else
        WITHOUT_GIL(free_object(kind, object));
    return handle;
}

// ---- Converters --------------------------------------------------------------------------------

#define HANDLE_CONVERTER(type, kind)                                                       \
    int to_##type(PyObject *handle, void *out)                                             \
    {                                                                                      \
        return (*(seam_##type **)out = PyCapsule_GetPointer(handle, names[kind])) != NULL; \
    }

HANDLE_CONVERTER(device, DEVICE_HANDLE)
HANDLE_CONVERTER(buffer, BUFFER_HANDLE)
HANDLE_CONVERTER(image, IMAGE_HANDLE)
HANDLE_CONVERTER(kernel, KERNEL_HANDLE)
HANDLE_CONVERTER(recording, RECORDING_HANDLE)
HANDLE_CONVERTER(loan, LOAN_HANDLE)

static int to_unsigned(PyObject *number, uint64_t most, uint64_t *out)
{
    PyObject *integer = PyNumber_Index(number);
    *out = 0;
    if (!integer)
        return 0;
    // The first is the quicker by far.
    *out = SIZE_MAX == UINT64_MAX ? PyLong_AsSize_t(integer) : PyLong_AsUnsignedLongLong(integer);
    bool fits = *out <= most && !(*out == UINT64_MAX && PyErr_Occurred());
    if (!fits) {
        PyErr_Clear();
        PyErr_Format(PyExc_ValueError, "%R is out of range. Give a number from 0 to %llu.", integer,
                     (unsigned long long)most);
    }
    Py_DECREF(integer);
    return fits;
}

int to_u64(PyObject *number, void *out)
{
    return to_unsigned(number, UINT64_MAX, out);
}

int to_u32(PyObject *number, void *out)
{
    uint64_t wide;
    int fits = to_unsigned(number, UINT32_MAX, &wide);
    *(uint32_t *)out = (uint32_t)wide;
    return fits;
}

int to_size(PyObject *number, void *out)
{
    uint64_t wide;
    int fits = to_unsigned(number, SIZE_MAX, &wide);
    *(size_t *)out = (size_t)wide;
    return fits;
}

int to_span(PyObject *tuple, void *out)
{
    seam_span *span = out;
    return PyArg_ParseTuple(tuple, "O&O&O&", to_buffer, &span->buffer, to_size, &span->offset,
                            to_size, &span->size);
}

static PyMethodDef module_functions[] = {
    {"set_main_thread", set_main_thread, METH_O, NULL},
    {"abandon", abandon, METH_NOARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "memseam._native", .m_size = -1,
                                 .m_methods = module_functions};

PyMODINIT_FUNC PyInit__native(void)
{
    PyMethodDef *tables[] = {device_functions, buffer_functions, kernel_functions,
                             work_functions,   image_functions,  dlpack_functions};
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof tables / sizeof(PyMethodDef *); i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0)
            Py_CLEAR(module);
    if (module && PyModule_AddStringConstant(module, "version", seam_version()) < 0)
        Py_CLEAR(module);
    return module;
}
