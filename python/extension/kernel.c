// Making kernels, learning what they take, and dispatching them.
#include "extension.h"

#include <memseam/parameters.h>

#define MOST_ARGUMENTS 64 // that any device takes

// Each is (id, bytes). The caller frees the result, whose values stay the tuple's.
static seam_constant *list_constants(PyObject *tuple)
{
    seam_constant *list = PyMem_Calloc((size_t)PyTuple_Size(tuple) + 1, sizeof *list);
    if (!list)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0, size; list && i < PyTuple_Size(tuple); i++) {
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "O&y#", to_u32, &list[i].id, &list[i].data,
                              &size)) {
            PyMem_Free(list);
            return NULL;
        }
        list[i].size = (size_t)size;
    }
    return list;
}

static PyObject *create_kernel(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static char *names[] = {"device",         "entry",     "group",    "alignment",
                            "constants",      "cpu",       "opencl",   "opencl_binary",
                            "opencl_options", "cuda",      "cubin",    "ptx",
                            "cuda_options",   "metal",     "metallib", "metal_options",
                            "spirv",          "signature", NULL};
    seam_device *device;
    seam_kernel_desc desc = {0};
    PyObject *constants;
    size_t cpu, signature;
    Py_ssize_t binary_size, cubin_size, metallib_size, spirv_size;
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, "O&s(O&O&O&)O&O!O&zz#zzz#zzzz#zz#O&:kernel", names, to_device, &device,
            &desc.entry, to_u32, &desc.group[0], to_u32, &desc.group[1], to_u32, &desc.group[2],
            to_u32, &desc.alignment, &PyTuple_Type, &constants, to_size, &cpu, &desc.opencl,
            &desc.opencl_binary, &binary_size, &desc.opencl_options, &desc.cuda, &desc.cubin,
            &cubin_size, &desc.ptx, &desc.cuda_options, &desc.metal, &desc.metallib, &metallib_size,
            &desc.metal_options, &desc.spirv, &spirv_size, to_size, &signature))
        return NULL;
    seam_constant *list = list_constants(constants);
    if (!list)
        return NULL;
    desc.constants = list;
    desc.constant_count = (size_t)PyTuple_Size(constants);
    desc.cpu = (seam_cpu_kernel)cpu;
    desc.signature = (const struct seam_signature *)signature;
    desc.opencl_binary_size = (size_t)binary_size;
    desc.cubin_size = (size_t)cubin_size;
    desc.metallib_size = (size_t)metallib_size;
    desc.spirv_size = (size_t)spirv_size;
    seam_kernel *kernel;
    seam_status status;
    WITHOUT_GIL(status = seam_kernel_create(device, &desc, &kernel));
    PyMem_Free(list);
    return status == SEAM_OK ? new_handle(KERNEL_HANDLE, kernel, NULL) : raise_status(status);
}

static PyObject *describe_kernel(PyObject *Py_UNUSED(module), PyObject *handle)
{
    seam_kernel *kernel;
    if (!to_kernel(handle, &kernel))
        return NULL;
    seam_kernel_info info = seam_kernel_describe(kernel);
    return Py_BuildValue("(III)IINK", info.group[0], info.group[1], info.group[2],
                         info.group_threads, info.subgroup_size, PyBool_FromLong(info.exact != 0),
                         (unsigned long long)info.local_bytes);
}

static PyObject *symbol(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_kernel *kernel;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&s", to_kernel, &kernel, &name))
        return NULL;
    seam_buffer *buffer;
    seam_status status;
    WITHOUT_GIL(status = seam_kernel_symbol(kernel, name, &buffer));
    return status == SEAM_OK ? new_handle(BUFFER_HANDLE, buffer, NULL) : raise_status(status);
}

// -1, with an exception, unless it is a tuple that a list of arguments has room for.
static Py_ssize_t count_arguments(PyObject *tuple)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count <= MOST_ARGUMENTS)
        return count;
    PyErr_Format(PyExc_TypeError,
                 "%zd arguments is above the limit of %d. Pack values into a struct.", count,
                 MOST_ARGUMENTS);
    return -1;
}

// Each outline is (kind, options, size).
static PyObject *parameters(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_kernel *kernel;
    PyObject *outlines;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "O&O", to_kernel, &kernel, &outlines) ||
        (count = count_arguments(outlines)) < 0)
        return NULL;
    seam_arg list[MOST_ARGUMENTS] = {0};
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(outlines, i), "O&O&O&", to_u32, &list[i].kind, to_u32,
                              &list[i].options, to_size, &list[i].as.value.size))
            return NULL;
    seam_parameter found[MOST_ARGUMENTS];
    seam_status status;
    WITHOUT_GIL(status = seam_kernel_parameters(kernel, list, (size_t)count, found));
    PyObject *result = status == SEAM_OK ? PyTuple_New(count) : raise_status(status);
    for (Py_ssize_t i = 0; result && i < count; i++) {
        seam_type type = found[i].type;
        PyObject *item = Py_BuildValue("yiiIII", found[i].name, (int)found[i].takes,
                                       (int)type.scalar, type.width, type.lanes, type.size);
        if (!item || PyTuple_SetItem(result, i, item) < 0)
            Py_CLEAR(result);
    }
    return result;
}

// ---- Dispatching -------------------------------------------------------------------------------

static int to_grid(PyObject *counts, void *out)
{
    seam_grid *grid = out;
    *grid = seam_grid1(1);
    if (!PyTuple_Check(counts))
        return to_size(counts, &grid->x);
    return PyArg_ParseTuple(counts, "O&|O&O&", to_size, &grid->x, to_size, &grid->y, to_size,
                            &grid->z);
}

// An item is the bytes of a plain value, or an Item of _native.pyi.
static int to_arg(PyObject *item, seam_arg *out)
{
    if (PyBytes_Check(item)) {
        *out = seam_value(PyBytes_AsString(item), (size_t)PyBytes_Size(item));
        return 1;
    }
    PyObject *parts[5];
    uint32_t kind, options;
    size_t first, second;
    if (!PyArg_UnpackTuple(item, "argument", 5, 5, parts, parts + 1, parts + 2, parts + 3,
                           parts + 4) ||
        !to_u32(parts[0], &kind) || !to_u32(parts[1], &options) || !to_size(parts[3], &first) ||
        !to_size(parts[4], &second))
        return 0;
    seam_image *image;
    if (kind < SEAM_ARG_VALUE) {
        *out = (seam_arg){.kind = kind, .as.span = {NULL, first, second}};
        if (!to_buffer(parts[2], &out->as.span.buffer))
            return 0;
    } else if (kind == SEAM_ARG_VALUE) {
        *out = seam_value((const void *)first, second);
    } else if (kind == SEAM_ARG_LOCAL) {
        *out = seam_local(second);
    } else if (kind == SEAM_ARG_SAMPLER) {
        *out = seam_sampler((seam_filter)first, (seam_edge)second);
    } else if (!to_image(parts[2], &image)) {
        return 0;
    } else if (options) {
        *out = seam_sampled(image, (seam_filter)first, (seam_edge)second);
    } else {
        *out = kind == SEAM_ARG_READS_IMAGE ? seam_reads_image(image) : seam_writes_image(image);
    }
    out->options |= options;
    return 1;
}

// It takes (kernel, grid, converters, arguments), and a span of counts for an indirect dispatch.
// Each converter makes an item of its argument.
static PyObject *dispatch(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t given)
{
    seam_kernel *kernel;
    seam_grid grid;
    seam_span threads = {0};
    Py_ssize_t count, made = 0;
    if (given < 4)
        return PyErr_Format(PyExc_TypeError, "dispatch takes four or five arguments.");
    if (!to_kernel(args[0], &kernel) || !to_grid(args[1], &grid) ||
        (count = count_arguments(args[3])) < 0 || (given > 4 && !to_span(args[4], &threads)))
        return NULL;
    PyObject *items[MOST_ARGUMENTS];
    seam_arg list[MOST_ARGUMENTS];
    int ready = 1;
    for (; ready && made < count; made++) {
        PyObject *converter = PyTuple_GetItem(args[2], made);
        items[made] = converter ? PyObject_CallFunctionObjArgs(converter,
                                                               PyTuple_GetItem(args[3], made), NULL)
                                : NULL;
        ready = items[made] && to_arg(items[made], &list[made]);
    }
    seam_status status = SEAM_OK;
    if (ready)
        WITHOUT_GIL(status = threads.buffer ? seam_dispatch_indirect(kernel, threads, grid, list,
                                                                     (size_t)count)
                                            : seam_dispatch(kernel, grid, list, (size_t)count));
    PyObject *result = ready && status == SEAM_OK ? Py_NewRef(Py_None) : raise_status(status);
    while (made > 0)
        Py_XDECREF(items[--made]);
    return result;
}

// The same, with a dict that has converters for some tuples of types. False if it has none for
// these.
static PyObject *dispatch_by_types(PyObject *module, PyObject *const *args, Py_ssize_t given)
{
    if (given != 4)
        return PyErr_Format(PyExc_TypeError, "dispatch_by_types takes four arguments.");
    Py_ssize_t count = PyTuple_Size(args[3]);
    PyObject *types = count < 0 ? NULL : PyTuple_New(count);
    if (!types)
        return NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        PyTuple_SetItem(types, i, PyObject_Type(PyTuple_GetItem(args[3], i)));
    PyObject *converters = Py_XNewRef(PyDict_GetItemWithError(args[2], types));
    Py_DECREF(types);
    if (!converters)
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_False);
    PyObject *result = dispatch(module, (PyObject *[]){args[0], args[1], converters, args[3]}, 4);
    Py_DECREF(converters);
    Py_XDECREF(result);
    return result ? Py_NewRef(Py_True) : NULL;
}

PyMethodDef kernel_functions[] = {
    {"create_kernel", (PyCFunction)(void (*)(void))create_kernel, METH_VARARGS | METH_KEYWORDS,
     NULL},
    {"describe_kernel", describe_kernel, METH_O, NULL},
    {"symbol", symbol, METH_VARARGS, NULL},
    {"parameters", parameters, METH_VARARGS, NULL},
    {"dispatch", (PyCFunction)(void (*)(void))dispatch, METH_FASTCALL, NULL},
    {"dispatch_by_types", (PyCFunction)(void (*)(void))dispatch_by_types, METH_FASTCALL, NULL},
    {0},
};
