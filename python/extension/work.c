// Queueing the library's own kinds of work, and recordings.
#include "extension.h"

static PyObject *on_two_spans(PyObject *args, seam_status (*call)(seam_span, seam_span))
{
    seam_span first, second;
    if (!PyArg_ParseTuple(args, "O&O&", to_span, &first, to_span, &second))
        return NULL;
    RETURN_STATUS(call(first, second));
}

static PyObject *copy(PyObject *Py_UNUSED(module), PyObject *args)
{
    return on_two_spans(args, seam_copy);
}

static PyObject *sort(PyObject *Py_UNUSED(module), PyObject *args)
{
    return on_two_spans(args, seam_sort);
}

static PyObject *sort_unique(PyObject *Py_UNUSED(module), PyObject *args)
{
    return on_two_spans(args, seam_sort_unique);
}

static PyObject *fill(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_span span;
    const char *pattern;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&y#", to_span, &span, &pattern, &size))
        return NULL;
    RETURN_STATUS(seam_fill(span, pattern, (size_t)size));
}

static PyObject *prefetch(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_span span;
    int to_host;
    if (!PyArg_ParseTuple(args, "O&p", to_span, &span, &to_host))
        return NULL;
    RETURN_STATUS(seam_prefetch(span, to_host ? SEAM_TO_HOST : SEAM_TO_DEVICE));
}

static PyObject *record_begin(PyObject *Py_UNUSED(module), PyObject *handle)
{
    seam_device *device;
    if (!to_device(handle, &device))
        return NULL;
    seam_recording *recording;
    seam_status status;
    WITHOUT_GIL(status = seam_record_begin(device, &recording));
    return status == SEAM_OK ? new_handle(RECORDING_HANDLE, recording, NULL) : raise_status(status);
}

static PyObject *on_recording(PyObject *handle, seam_status (*call)(seam_recording *))
{
    seam_recording *recording;
    if (!to_recording(handle, &recording))
        return NULL;
    RETURN_STATUS(call(recording));
}

static PyObject *record_end(PyObject *Py_UNUSED(module), PyObject *handle)
{
    return on_recording(handle, seam_record_end);
}

static PyObject *replay(PyObject *Py_UNUSED(module), PyObject *handle)
{
    return on_recording(handle, seam_replay);
}

PyMethodDef work_functions[] = {
    {"copy", copy, METH_VARARGS, NULL},
    {"sort", sort, METH_VARARGS, NULL},
    {"sort_unique", sort_unique, METH_VARARGS, NULL},
    {"fill", fill, METH_VARARGS, NULL},
    {"prefetch", prefetch, METH_VARARGS, NULL},
    {"record_begin", record_begin, METH_O, NULL},
    {"record_end", record_end, METH_O, NULL},
    {"replay", replay, METH_O, NULL},
    {0},
};
