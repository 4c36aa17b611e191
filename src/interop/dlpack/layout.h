// The arithmetic of shapes and strides.
#ifndef SM_INTEROP_DLPACK_LAYOUT_H
#define SM_INTEROP_DLPACK_LAYOUT_H

#include <memseam/dlpack.h>

// The bytes that a layout covers: `size` in all, of which `before` lie below its first element.
typedef struct sm_extent {
    size_t before, size;
} sm_extent;

// Checks the type, shape and strides, naming `caller`. The buffer and offset are not looked at.
seam_status sm_layout_extent(const seam_tensor *tensor, const char *caller, sm_extent *out);

// Checks the whole tensor, and gives the span that holds it.
seam_status sm_layout_span(const seam_tensor *tensor, const char *caller, seam_span *out);

// Writes a checked tensor's shape and then its strides to `axes`, which holds 2 * ndim numbers.
void sm_layout_copy(const seam_tensor *tensor, int64_t *axes);

#endif
