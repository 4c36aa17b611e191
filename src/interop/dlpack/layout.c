// Checks layouts, which come from other libraries, and finds the bytes that they cover.
#include "interop/dlpack/layout.h"

#include "base/numbers.h"
#include "interop/dlpack/abi.h"
#include "memory/buffer.h"

#include <inttypes.h>

static seam_status check_axes(const seam_tensor *tensor, const char *caller, bool *empty)
{
    if (tensor->ndim < 0 || tensor->ndim > SM_DL_MOST_AXES)
        return sm_fail(SEAM_ERROR_INVALID, "%s: the tensor has %d axes. Give 0 to %d.", caller,
                       (int)tensor->ndim, SM_DL_MOST_AXES);
    if (tensor->ndim > 0 && !tensor->shape)
        return sm_fail(SEAM_ERROR_INVALID, "%s: the tensor's shape is NULL.", caller);
    *empty = false;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        if (tensor->shape[axis] < 0)
            return sm_fail(SEAM_ERROR_INVALID, "%s: axis %d has the length %" PRId64 ".", caller,
                           axis, tensor->shape[axis]);
        *empty |= tensor->shape[axis] == 0;
    }
    return SEAM_OK;
}

// False if the arithmetic overflows. No axis is empty.
static bool measure(const seam_tensor *tensor, int64_t element, sm_extent *out)
{
    int64_t low = 0, high = 1, compact = 1;
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        int64_t stride = tensor->strides ? tensor->strides[axis] : compact;
        int64_t reach, *side = stride < 0 ? &low : &high;
        if (sm_multiply_overflows(stride, (uint64_t)tensor->shape[axis] - 1, &reach) ||
            sm_add_overflows(*side, reach, side))
            return false;
        compact = high;
    }
    int64_t size;
    if (high > INT64_MAX + low || sm_multiply_overflows(high - low, (uint64_t)element, &size) ||
        (uint64_t)size > PTRDIFF_MAX)
        return false;
    *out = (sm_extent){(size_t)(-low * element), (size_t)size};
    return true;
}

seam_status sm_layout_extent(const seam_tensor *tensor, const char *caller, sm_extent *out)
{
    *out = (sm_extent){0};
    int bits = tensor->bits * tensor->lanes;
    if (bits == 0 || bits % 8 != 0)
        return sm_fail(bits ? SEAM_ERROR_UNSUPPORTED : SEAM_ERROR_INVALID,
                       "%s: an element has %d lanes of %d bits. Give a type of one or more whole "
                       "bytes.",
                       caller, tensor->lanes, tensor->bits);
    bool empty;
    SM_TRY(check_axes(tensor, caller, &empty));
    if (!empty && !measure(tensor, bits / 8, out))
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "%s: the tensor's shape and strides reach beyond the address space.",
                       caller);
    return SEAM_OK;
}

seam_status sm_layout_span(const seam_tensor *tensor, const char *caller, seam_span *out)
{
    *out = (seam_span){0};
    if (!tensor)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `tensor` is NULL.", caller);
    sm_extent extent;
    SM_TRY(sm_layout_extent(tensor, caller, &extent));
    if (extent.before > tensor->offset)
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "%s: negative strides reach %zu bytes below the tensor's offset of %zu, "
                       "and so leave its buffer.",
                       caller, extent.before, tensor->offset);
    seam_span span = seam_range(tensor->buffer, tensor->offset - extent.before, extent.size);
    SM_TRY(sm_span_check(span, caller));
    *out = span;
    return SEAM_OK;
}

seam_status seam_tensor_span(const seam_tensor *tensor, seam_span *out)
{
    if (!out)
        return sm_fail(SEAM_ERROR_INVALID, "seam_tensor_span: `out` is NULL.");
    return sm_layout_span(tensor, __func__, out);
}

void sm_layout_copy(const seam_tensor *tensor, int64_t *axes)
{
    uint64_t compact = 1; // it may wrap in an empty tensor, whose strides are never followed
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        axes[axis] = tensor->shape[axis];
        axes[tensor->ndim + axis] = tensor->strides ? tensor->strides[axis] : (int64_t)compact;
        compact *= (uint64_t)SM_MAX(tensor->shape[axis], 1);
    }
}
