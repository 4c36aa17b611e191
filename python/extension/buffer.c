// Making buffers, and reaching their bytes from the host.
#include "extension.h"

#include <string.h>

static PyObject *alloc(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    size_t size;
    seam_flags flags;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_device, &device, to_size, &size, to_u32, &flags))
        return NULL;
    seam_buffer *buffer;
    seam_status status;
    WITHOUT_GIL(status = seam_buffer_alloc(device, size, flags, &buffer));
    return status == SEAM_OK ? new_handle(BUFFER_HANDLE, buffer, NULL) : raise_status(status);
}

static PyObject *wrap(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    size_t address, size;
    seam_flags flags;
    PyObject *owner;
    if (!PyArg_ParseTuple(args, "O&O&O&O&O", to_device, &device, to_size, &address, to_size, &size,
                          to_u32, &flags, &owner))
        return NULL;
    seam_buffer *buffer;
    seam_status status;
    WITHOUT_GIL(status = seam_buffer_wrap(device, (void *)address, size, flags, &buffer));
    return status == SEAM_OK ? new_handle(BUFFER_HANDLE, buffer, owner) : raise_status(status);
}

// The file is a path in bytes, or a descriptor.
// On Windows the number is a handle.
static seam_status load_open_file(seam_device *device, int number, uint64_t offset, size_t size,
                                  seam_flags flags, seam_buffer **out)
{
#ifdef _WIN32
    return seam_buffer_load_handle(device, (void *)(intptr_t)number, offset, size, flags, out);
#else
    return seam_buffer_load_fd(device, number, offset, size, flags, out);
#endif
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    PyObject *file;
    uint64_t offset;
    size_t size;
    seam_flags flags;
    const char *path = NULL;
    int fd = -1;
    if (!PyArg_ParseTuple(args, "O&OO&O&O&", to_device, &device, &file, to_u64, &offset, to_size,
                          &size, to_u32, &flags) ||
        !(PyBytes_Check(file) ? PyArg_Parse(file, "y", &path) : PyArg_Parse(file, "i", &fd)))
        return NULL;
    seam_buffer *buffer;
    seam_status status;
    WITHOUT_GIL(status = path ? seam_buffer_load(device, path, offset, size, flags, &buffer)
                              : load_open_file(device, fd, offset, size, flags, &buffer));
    return status == SEAM_OK ? new_handle(BUFFER_HANDLE, buffer, NULL) : raise_status(status);
}

static PyObject *import_dmabuf(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    int fd;
    size_t size;
    seam_flags flags;
    if (!PyArg_ParseTuple(args, "O&iO&O&", to_device, &device, &fd, to_size, &size, to_u32, &flags))
        return NULL;
    seam_buffer *buffer;
    seam_status status;
    WITHOUT_GIL(status = seam_buffer_import_dmabuf(device, fd, size, flags, &buffer));
    return status == SEAM_OK ? new_handle(BUFFER_HANDLE, buffer, NULL) : raise_status(status);
}

static PyObject *host_alloc(PyObject *Py_UNUSED(module), PyObject *number)
{
    size_t size;
    if (!to_size(number, &size))
        return NULL;
    void *address;
    WITHOUT_GIL(address = seam_host_alloc(size));
    if (!address)
        return raise_status(SEAM_ERROR_NO_MEMORY);
    return Py_BuildValue("NN", new_handle(HOST_MEMORY_HANDLE, address, NULL),
                         PyLong_FromVoidPtr(address));
}

// The first address of the buffer that holds an address, or None.
static PyObject *find(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    size_t address;
    if (!PyArg_ParseTuple(args, "O&O&", to_device, &device, to_size, &address))
        return NULL;
    seam_span span;
    seam_status status;
    WITHOUT_GIL(status = seam_buffer_find(device, (const void *)address, 1, &span));
    return status == SEAM_OK ? PyLong_FromSize_t(address - span.offset) : Py_NewRef(Py_None);
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *handle)
{
    seam_buffer *buffer;
    if (!to_buffer(handle, &buffer))
        return NULL;
    return Py_BuildValue("nIss", (Py_ssize_t)seam_buffer_size(buffer), seam_buffer_flags(buffer),
                         seam_placement_name(seam_buffer_placement(buffer)),
                         seam_reason_name(seam_buffer_reason(buffer)));
}

static PyObject *explain(PyObject *Py_UNUSED(module), PyObject *handle)
{
    seam_buffer *buffer;
    if (!to_buffer(handle, &buffer))
        return NULL;
    const char *text;
    WITHOUT_GIL(text = seam_buffer_explain(buffer));
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static PyObject *set_label(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_buffer *buffer;
    const char *label;
    if (!PyArg_ParseTuple(args, "O&s", to_buffer, &buffer, &label))
        return NULL;
    WITHOUT_GIL(seam_buffer_set_label(buffer, label));
    Py_RETURN_NONE;
}

static PyObject *data(PyObject *Py_UNUSED(module), PyObject *handle)
{
    seam_buffer *buffer;
    if (!to_buffer(handle, &buffer))
        return NULL;
    void *address;
    WITHOUT_GIL(address = seam_buffer_data(buffer));
    return address ? PyLong_FromVoidPtr(address) : raise_status(SEAM_ERROR_INVALID);
}

static PyObject *host_access(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_span span;
    int access;
    if (!PyArg_ParseTuple(args, "O&i", to_span, &span, &access))
        return NULL;
    watch_signals();
    RETURN_STATUS(seam_host_access(span, access, NULL));
}

static PyObject *device_address(PyObject *Py_UNUSED(module), PyObject *tuple)
{
    seam_span span;
    if (!to_span(tuple, &span))
        return NULL;
    uint64_t address;
    seam_status status;
    WITHOUT_GIL(status = seam_span_address(span, &address));
    return status == SEAM_OK ? PyLong_FromUnsignedLongLong(address) : raise_status(status);
}

static PyObject *discard(PyObject *Py_UNUSED(module), PyObject *handle)
{
    seam_buffer *buffer;
    if (!to_buffer(handle, &buffer))
        return NULL;
    RETURN_STATUS(seam_buffer_discard(buffer));
}

PyMethodDef buffer_functions[] = {
    {"alloc", alloc, METH_VARARGS, NULL},
    {"wrap", wrap, METH_VARARGS, NULL},
    {"load", load, METH_VARARGS, NULL},
    {"describe", describe, METH_O, NULL},
    {"explain", explain, METH_O, NULL},
    {"set_label", set_label, METH_VARARGS, NULL},
    {"data", data, METH_O, NULL},
    {"host_access", host_access, METH_VARARGS, NULL},
    {"import_dmabuf", import_dmabuf, METH_VARARGS, NULL},
    {"host_alloc", host_alloc, METH_O, NULL},
    {"find", find, METH_VARARGS, NULL},
    {"device_address", device_address, METH_O, NULL},
    {"discard", discard, METH_O, NULL},
    {0},
};
