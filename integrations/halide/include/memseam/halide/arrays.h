// Part of memseam/halide.h: arguments that come as Halide's own halide_buffer_t.
#ifndef MEMSEAM_HALIDE_ARRAYS_H
#define MEMSEAM_HALIDE_ARRAYS_H

#include <memseam/halide/arguments.h>

typedef struct sm_hl_bytes {
    uint8_t *begin, *end;
} sm_hl_bytes;

// From its first element to its last.
static sm_hl_bytes sm_hl_bytes_of(const struct halide_buffer_t *array)
{
    size_t elements = 1;
    for (int32_t i = 0; i < array->dimensions; i++)
        elements += (size_t)(array->dim[i].extent - 1) * (size_t)array->dim[i].stride;
    sm_hl_bytes bytes = {array->host, array->host + elements * ((array->type.bits + 7u) / 8)};
    return bytes;
}

seam_halide_arg seam_halide_array(seam_device *device, struct halide_buffer_t *array)
{
    seam_halide_arg arg = seam_halide_buffer(seam_reads(seam_all(NULL)), NULL, 0);
    if (!device || !array || !array->host)
        arg.problem = "needs a device, and a halide_buffer_t that has host memory";
    else if (array->dimensions < 0 || array->dimensions > SEAM_HALIDE_MAX_DIMENSIONS)
        arg.problem = "has more than SEAM_HALIDE_MAX_DIMENSIONS dimensions";
    if (arg.problem)
        return arg;
    arg.device = device;
    arg.array = array;
    arg.dimensions = array->dimensions;
    for (int32_t i = 0; i < array->dimensions; i++) {
        seam_halide_dim dim = {array->dim[i].min, array->dim[i].extent, array->dim[i].stride};
        arg.dim[i] = dim;
        if (dim.extent < 1 || dim.stride < 0)
            arg.problem = "is empty, or has a negative stride. Pass a copy of a flipped buffer";
    }
    return seam_halide_typed(arg, array->type.code, array->type.bits);
}

static bool sm_hl_is_array(const seam_halide_arg *arg)
{
    return arg->array && !arg->problem;
}

// Crops of one image may share bytes, which a device wraps only once. So this takes in every
// argument that overlaps.
static seam_status sm_hl_wrap(const struct halide_filter_argument_t *formals,
                              const seam_halide_arg *args, size_t count, size_t index,
                              seam_buffer **out)
{
    sm_hl_bytes all = sm_hl_bytes_of(args[index].array);
    seam_flags flags = SEAM_READ_ONLY;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = 0; i < count; i++) {
            if (!sm_hl_is_array(&args[i]) || args[i].device != args[index].device)
                continue;
            sm_hl_bytes own = sm_hl_bytes_of(args[i].array);
            if (own.begin >= all.end || own.end <= all.begin)
                continue;
            has_grown |= own.begin < all.begin || own.end > all.end;
            all.begin = own.begin < all.begin ? own.begin : all.begin;
            all.end = own.end > all.end ? own.end : all.end;
            flags = formals[i].kind == halide_argument_kind_output_buffer ? 0 : flags;
        }
    }
    return seam_buffer_wrap(args[index].device, all.begin, (size_t)(all.end - all.begin), flags,
                            out);
}

// Finds the span of an array, in a buffer that lasts for this call if the program has made none.
static seam_status sm_hl_find_array(const struct halide_filter_argument_t *formals,
                                    const seam_halide_arg *args, size_t count, size_t index,
                                    sm_hl_slot *slot, seam_arg *use)
{
    const seam_halide_arg *arg = &args[index];
    sm_hl_bytes bytes = sm_hl_bytes_of(arg->array);
    size_t size = (size_t)(bytes.end - bytes.begin);
    seam_span span;
    seam_status status = seam_buffer_find(arg->device, bytes.begin, size, &span);
    if (status == SEAM_ERROR_NOT_FOUND &&
        (status = sm_hl_wrap(formals, args, count, index, &slot->wrapped)) == SEAM_OK)
        status = seam_buffer_find(arg->device, bytes.begin, size, &span);
    if (status != SEAM_OK)
        return SM_HL_FAIL(status, "\"%s\": %s", formals[index].name, seam_last_error());
    *use = formals[index].kind == halide_argument_kind_output_buffer ? seam_writes(span)
                                                                     : seam_reads(span);
    slot->array = arg->array;
    slot->array_span = span;
    return SEAM_OK;
}

// A direct call may have left the array's results in a device copy of Halide's own, and a later one
// must not take that copy for current.
static seam_status sm_hl_take_from_halide(const sm_hl_slot *slot, int *error)
{
    struct halide_buffer_t *array = slot->array;
    if (array->flags & halide_buffer_flag_device_dirty) {
        seam_status status = seam_host_access(slot->array_span, SEAM_ACCESS_WRITE, NULL);
        if (status != SEAM_OK || (*error = halide_copy_to_host(NULL, array)))
            return sm_hl_pass(status);
    }
    if (slot->use.kind != SEAM_ARG_READS)
        array->flags |= halide_buffer_flag_host_dirty;
    return SEAM_OK;
}

#endif
