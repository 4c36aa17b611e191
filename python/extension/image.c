// Images, and copies that convert. _native.pyi lists the parts of each tuple.
#include "extension.h"

static int to_desc(PyObject *tuple, void *out)
{
    seam_image_desc *desc = out;
    *desc = (seam_image_desc){0};
    return PyArg_ParseTuple(tuple, "iO&O&O&O&", &desc->format, to_size, &desc->width, to_size,
                            &desc->height, to_size, &desc->layers, to_size, &desc->depth);
}

static int to_region(PyObject *tuple, void *out)
{
    seam_region *region = out;
    return PyArg_ParseTuple(tuple, "O&O&O&O&O&O&O&O&", to_image, &region->image, to_size,
                            &region->x, to_size, &region->y, to_size, &region->layer, to_size,
                            &region->width, to_size, &region->height, to_size, &region->layers,
                            to_size, &region->channels);
}

typedef struct pixels {
    seam_span span;
    seam_layout layout;
} pixels;

static int to_pixels(PyObject *tuple, void *out)
{
    pixels *all = out;
    seam_layout *layout = &all->layout;
    *layout = (seam_layout){0};
    return PyArg_ParseTuple(
        tuple, "O&iO&(O&O&O&O&)O&(nnnnn)", to_span, &all->span, &layout->element, to_u32,
        &layout->flags, to_size, &layout->width, to_size, &layout->height, to_size,
        &layout->channels, to_size, &layout->items, to_size, &layout->offset, &layout->x_stride,
        &layout->y_stride, &layout->channel_stride, &layout->item_stride, &layout->slice_stride);
}

static PyObject *create_image(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    seam_image_desc desc;
    if (!PyArg_ParseTuple(args, "O&O&", to_device, &device, to_desc, &desc))
        return NULL;
    seam_image *image;
    seam_status status;
    WITHOUT_GIL(status = seam_image_create(device, &desc, &image));
    return status == SEAM_OK ? new_handle(IMAGE_HANDLE, image, NULL) : raise_status(status);
}

static PyObject *query_image(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_device *device;
    seam_image_desc desc;
    if (!PyArg_ParseTuple(args, "O&O&", to_device, &device, to_desc, &desc))
        return NULL;
    seam_image_needs needs;
    seam_status status;
    WITHOUT_GIL(status = seam_image_query(device, &desc, &needs));
    if (status != SEAM_OK)
        return raise_status(status);
    return Py_BuildValue("nnnn", (Py_ssize_t)needs.pitch, (Py_ssize_t)needs.pitch_multiple,
                         (Py_ssize_t)needs.offset_multiple, (Py_ssize_t)needs.size);
}

static PyObject *image_over(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_span span;
    seam_image_desc desc;
    size_t pitch;
    PyObject *owner;
    if (!PyArg_ParseTuple(args, "O&O&O&O", to_span, &span, to_desc, &desc, to_size, &pitch, &owner))
        return NULL;
    seam_image *image;
    seam_status status;
    WITHOUT_GIL(status = seam_image_over(span, &desc, pitch, &image));
    return status == SEAM_OK ? new_handle(IMAGE_HANDLE, image, owner) : raise_status(status);
}

static PyObject *convert(PyObject *Py_UNUSED(module), PyObject *args)
{
    pixels to, from;
    if (!PyArg_ParseTuple(args, "O&O&", to_pixels, &to, to_pixels, &from))
        return NULL;
    RETURN_STATUS(seam_convert(to.span, to.layout, from.span, from.layout));
}

static PyObject *copy_image(PyObject *Py_UNUSED(module), PyObject *args)
{
    seam_region region;
    pixels other;
    int inwards;
    if (!PyArg_ParseTuple(args, "O&O&p", to_region, &region, to_pixels, &other, &inwards))
        return NULL;
    RETURN_STATUS(inwards ? seam_copy_to_image(region, other.span, other.layout)
                          : seam_copy_from_image(other.span, other.layout, region));
}

PyMethodDef image_functions[] = {
    {"create_image", create_image, METH_VARARGS, NULL},
    {"query_image", query_image, METH_VARARGS, NULL},
    {"image_over", image_over, METH_VARARGS, NULL},
    {"convert", convert, METH_VARARGS, NULL},
    {"copy_image", copy_image, METH_VARARGS, NULL},
    {0},
};
