// DLPack's capsules. Shapes and strides cross to Python as bytes that hold 64-bit integers.
#include "extension.h"

#include "interop/dlpack/abi.h"

#include <stdbool.h>
#include <string.h>

#define VERSIONED "dltensor_versioned"
#define LEGACY "dltensor"

static PyObject *dlpack_device(PyObject *Py_UNUSED(module), PyObject *handle)
{
    seam_device *device;
    if (!to_device(handle, &device))
        return NULL;
    int32_t type, id;
    seam_dlpack_stream stream;
    seam_status status;
    WITHOUT_GIL(status = seam_dlpack_device(device, &type, &id, &stream));
    if (status != SEAM_OK)
        return raise_status(status);
    return Py_BuildValue("iin", (int)type, (int)id, (Py_ssize_t)stream);
}

static bool is_plain_host_tensor(const sm_dl_tensor *tensor)
{
    bool is_plain = sm_dl_is_on_host(tensor) && tensor->bits > 0 && tensor->bits % 8 == 0 &&
                    tensor->lanes > 0 && tensor->ndim >= 0 && (tensor->shape || tensor->ndim == 0);
    for (int32_t axis = 0; is_plain && axis < tensor->ndim; axis++)
        is_plain = axis < SM_DL_MOST_AXES && tensor->shape[axis] >= 0;
    return is_plain;
}

// Takes a tensor in host memory without making a buffer, so that it is wrapped as an array is. For
// any other it gives None, and import_tensor then takes it or says why not.
static PyObject *take_host_tensor(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    sm_dl_versioned *versioned =
        PyCapsule_IsValid(capsule, VERSIONED) ? PyCapsule_GetPointer(capsule, VERSIONED) : NULL;
    sm_dl_legacy *legacy =
        PyCapsule_IsValid(capsule, LEGACY) ? PyCapsule_GetPointer(capsule, LEGACY) : NULL;
    const sm_dl_tensor *tensor = legacy ? &legacy->tensor : NULL;
    if (versioned && versioned->major == SM_DL_MAJOR)
        tensor = &versioned->tensor;
    if (!tensor || !is_plain_host_tensor(tensor))
        Py_RETURN_NONE;
    PyCapsule_SetName(capsule, versioned ? "used_" VERSIONED : "used_" LEGACY);
    PyObject *handle = versioned ? new_handle(TENSOR_HANDLE, versioned, NULL)
                                 : new_handle(LEGACY_TENSOR_HANDLE, legacy, NULL);
    if (!handle)
        return NULL;
    Py_ssize_t bytes = tensor->ndim * (Py_ssize_t)sizeof(int64_t);
    unsigned long long first = (uintptr_t)tensor->data + tensor->byte_offset;
    return Py_BuildValue("NKN(iii)y#y#", handle, first,
                         PyBool_FromLong(versioned && (versioned->flags & SM_DL_READ_ONLY)),
                         tensor->code, tensor->bits, tensor->lanes,
                         bytes ? (const char *)tensor->shape : "", bytes, tensor->strides, bytes);
}

static PyObject *import_tensor(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    PyObject *capsule;
    seam_flags flags;
    if (!PyArg_ParseTuple(args, "O&OO&", to_device, &device, &capsule, to_u32, &flags))
        return NULL;
    int versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (!versioned && !PyCapsule_IsValid(capsule, LEGACY))
        return PyErr_Format(PyExc_BufferError, "__dlpack__ gave %R, not an unused tensor.",
                            capsule);
    const char *name = versioned ? VERSIONED : LEGACY;
    void *source = PyCapsule_GetPointer(capsule, name);

    // Renaming takes the tensor, and comes first so that no other thread takes it too.
    PyCapsule_SetName(capsule, versioned ? "used_" VERSIONED : "used_" LEGACY);
    seam_tensor tensor;
    seam_status status;
    WITHOUT_GIL(status = versioned ? seam_dlpack_import(device, source, flags, &tensor)
                                   : seam_dlpack_import_legacy(device, source, flags, &tensor));
    if (status != SEAM_OK) {
        PyCapsule_SetName(capsule, name);
        return raise_status(status);
    }
    PyObject *handle = new_handle(BUFFER_HANDLE, tensor.buffer, NULL);
    if (!handle)
        return NULL;
    Py_ssize_t bytes = tensor.ndim * (Py_ssize_t)sizeof(int64_t);
    return Py_BuildValue("N(iii)y#y#", handle, tensor.code, tensor.bits, tensor.lanes, tensor.shape,
                         bytes, tensor.strides, bytes);
}

// A consumer may delete its tensor on any thread, and even after the interpreter has gone.
static void drop_owner(void *owner, seam_status status)
{
    (void)status; // a failed end loses the device, which every later wait reports
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)owner);
    PyGILState_Release(state);
}

static PyObject *begin_loan(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_tensor tensor = {0};
    const char *axes;
    Py_ssize_t bytes;
    int writes;
    PyObject *owner;
    if (!PyArg_ParseTuple(args, "O&O&(bbH)y#pO", to_buffer, &tensor.buffer, to_size, &tensor.offset,
                          &tensor.code, &tensor.bits, &tensor.lanes, &axes, &bytes, &writes,
                          &owner))
        return NULL;
    int64_t *aligned = PyMem_Malloc((size_t)bytes);
    if (!aligned)
        return PyErr_NoMemory();
    memcpy(aligned, axes, (size_t)bytes);
    tensor.ndim = (int32_t)((size_t)bytes / (2 * sizeof *aligned));
    tensor.shape = aligned;
    tensor.strides = aligned + tensor.ndim;

    seam_access access = writes ? SEAM_ACCESS_WRITE : SEAM_ACCESS_READ;
    seam_loan *loan;
    seam_status status;
    WITHOUT_GIL(status = seam_loan_begin(&tensor, access, drop_owner, owner, &loan));
    PyMem_Free(aligned);
    if (status != SEAM_OK)
        return raise_status(status);
    Py_INCREF(owner);
    return new_handle(LOAN_HANDLE, loan, NULL);
}

static PyObject *set_loan_stream(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_loan *loan;
    Py_ssize_t stream;
    if (!PyArg_ParseTuple(args, "O&n", to_loan, &loan, &stream))
        return NULL;
    RETURN_STATUS(seam_loan_set_stream(loan, stream));
}

static PyObject *end_loan(PyObject *Py_UNUSED(module), PyObject *handle)
{
    seam_loan *loan;
    if (!to_loan(handle, &loan))
        return NULL;
    RETURN_STATUS(seam_loan_end(loan));
}

// A consumer renames the capsule when it takes the tensor.
static void delete_untaken(PyObject *capsule)
{
    if (!PyCapsule_IsValid(capsule, VERSIONED) && !PyCapsule_IsValid(capsule, LEGACY))
        return;
    const char *name = PyCapsule_GetName(capsule);
    void *tensor = PyCapsule_GetPointer(capsule, name);
    if (strcmp(name, VERSIONED) == 0)
        WITHOUT_GIL(seam_dlpack_delete(tensor));
    else
        WITHOUT_GIL(seam_dlpack_delete_legacy(tensor));
}

static PyObject *export_tensor(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_loan *loan;
    Py_ssize_t stream;
    int versioned;
    if (!PyArg_ParseTuple(args, "O&np", to_loan, &loan, &stream, &versioned))
        return NULL;
    struct DLManagedTensorVersioned *tensor = NULL;
    struct DLManagedTensor *legacy = NULL;
    seam_status status;
    WITHOUT_GIL(status = versioned ? seam_dlpack_export(loan, stream, &tensor)
                                   : seam_dlpack_export_legacy(loan, stream, &legacy));
    if (status != SEAM_OK)
        return raise_status(status);
    PyObject *capsule = versioned ? PyCapsule_New(tensor, VERSIONED, delete_untaken)
                                  : PyCapsule_New(legacy, LEGACY, delete_untaken);
    if (!capsule) {
        seam_dlpack_delete(tensor);
        seam_dlpack_delete_legacy(legacy);
    }
    return capsule;
}

PyMethodDef dlpack_functions[] = {
    {"dlpack_device", dlpack_device, METH_O, NULL},
    {"import_tensor", import_tensor, METH_VARARGS, NULL},
    {"begin_loan", begin_loan, METH_VARARGS, NULL},
    {"end_loan", end_loan, METH_O, NULL},
    {"export_tensor", export_tensor, METH_VARARGS, NULL},
    {"take_host_tensor", take_host_tensor, METH_O, NULL},
    {"set_loan_stream", set_loan_stream, METH_VARARGS, NULL},
    {0},
};
