// Listing, opening and waiting for devices.
#include "extension.h"

static PyObject *list_devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    size_t capacity, count;
    WITHOUT_GIL(capacity = seam_device_list(NULL, 0));
    seam_device_entry *entries = PyMem_Calloc(capacity, sizeof *entries);
    if (!entries)
        return PyErr_NoMemory();
    WITHOUT_GIL(count = seam_device_list(entries, capacity));
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count && i < capacity; i++) {
        PyObject *entry = Py_BuildValue("syyi", entries[i].which, entries[i].name,
                                        entries[i].problem, (int)entries[i].kind);
        if (!entry || PyList_Append(list, entry) < 0)
            Py_CLEAR(list);
        Py_XDECREF(entry);
    }
    PyMem_Free(entries);
    return list;
}

static PyObject *tracking_problem(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return Py_BuildValue("z", seam_tracking_problem());
}

static PyObject *open_device(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *which;
    PyObject *owner;
    if (!PyArg_ParseTuple(args, "zO", &which, &owner))
        return NULL;
    seam_device *device;
    seam_status status;
    WITHOUT_GIL(status = seam_device_open(which, &device));
    if (status != SEAM_OK)
        return raise_status(status);
    const char *api = seam_device_api(device), *name = seam_device_name(device);
    PyObject *handle = new_handle(DEVICE_HANDLE, device, owner);
    return handle ? Py_BuildValue("Nsy", handle, api, name) : NULL;
}

static PyObject *device_number(PyObject *args, uint64_t (*get)(const seam_device *, int32_t))
{
    seam_device *device;
    int which;
    if (!PyArg_ParseTuple(args, "O&i", to_device, &device, &which))
        return NULL;
    uint64_t value;
    WITHOUT_GIL(value = get(device, which));
    return PyLong_FromUnsignedLongLong(value);
}

static PyObject *device_stat(PyObject *Py_UNUSED(module), PyObject *args)
{
    return device_number(args, seam_device_stat);
}

static PyObject *device_limit(PyObject *Py_UNUSED(module), PyObject *args)
{
    return device_number(args, seam_device_limit);
}

static PyObject *get_setting(PyObject *Py_UNUSED(module), PyObject *args)
{
    return device_number(args, seam_device_get);
}

static PyObject *set_setting(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    int which;
    uint64_t value;
    if (!PyArg_ParseTuple(args, "O&iO&", to_device, &device, &which, to_u64, &value))
        return NULL;
    RETURN_STATUS(seam_device_set(device, which, value));
}

static PyObject *device_call(PyObject *handle, seam_status (*call)(seam_device *))
{
    seam_device *device;
    if (!to_device(handle, &device))
        return NULL;
    watch_signals();
    RETURN_STATUS(call(device));
}

static PyObject *trim(PyObject *Py_UNUSED(module), PyObject *handle)
{
    return device_call(handle, seam_device_trim);
}

static PyObject *finish(PyObject *Py_UNUSED(module), PyObject *handle)
{
    return device_call(handle, seam_finish);
}

static PyObject *drain(PyObject *Py_UNUSED(module), PyObject *handle)
{
    return device_call(handle, seam_drain);
}

static PyObject *submit(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    int timed;
    if (!PyArg_ParseTuple(args, "O&p", to_device, &device, &timed))
        return NULL;
    seam_ticket ticket;
    seam_status status;
    WITHOUT_GIL(status = (timed ? seam_submit_timed : seam_submit)(device, &ticket));
    return status == SEAM_OK ? PyLong_FromUnsignedLongLong(ticket) : raise_status(status);
}

static PyObject *wait_for_ticket(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    uint64_t ticket, timeout_ns;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_device, &device, to_u64, &ticket, to_u64, &timeout_ns))
        return NULL;
    seam_status status;
    watch_signals();
    WITHOUT_GIL(status = seam_wait(device, ticket, timeout_ns));
    if (status != SEAM_OK && (status != SEAM_ERROR_TIMEOUT || PyErr_Occurred()))
        return raise_status(status);
    return PyBool_FromLong(status == SEAM_OK);
}

static PyObject *elapsed(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    uint64_t from, to, ns;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_device, &device, to_u64, &from, to_u64, &to))
        return NULL;
    seam_status status;
    watch_signals();
    WITHOUT_GIL(status = seam_elapsed(device, from, to, &ns));
    return status == SEAM_OK ? PyLong_FromUnsignedLongLong(ns) : raise_status(status);
}

static PyObject *set_check(PyObject *Py_UNUSED(module), PyObject *on)
{
    seam_set_check(on == Py_True);
    Py_RETURN_NONE;
}

static PyObject *check_findings(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return PyLong_FromUnsignedLongLong(seam_check_findings());
}

PyMethodDef device_functions[] = {
    {"list_devices", list_devices, METH_NOARGS, NULL},
    {"tracking_problem", tracking_problem, METH_NOARGS, NULL},
    {"open_device", open_device, METH_VARARGS, NULL},
    {"stat", device_stat, METH_VARARGS, NULL},
    {"limit", device_limit, METH_VARARGS, NULL},
    {"trim", trim, METH_O, NULL},
    {"finish", finish, METH_O, NULL},
    {"submit", submit, METH_VARARGS, NULL},
    {"wait", wait_for_ticket, METH_VARARGS, NULL},
    {"drain", drain, METH_O, NULL},
    {"elapsed", elapsed, METH_VARARGS, NULL},
    {"get_setting", get_setting, METH_VARARGS, NULL},
    {"set_setting", set_setting, METH_VARARGS, NULL},
    {"set_check", set_check, METH_O, NULL},
    {"check_findings", check_findings, METH_NOARGS, NULL},
    {0},
};
