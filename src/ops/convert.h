// Converting between two layouts in device memory, as a part of some piece of work.
#ifndef SM_OPS_CONVERT_H
#define SM_OPS_CONVERT_H

#include "ops/layout.h"

// A checked layout that is not empty, and the memory that its offset counts from.
typedef struct sm_laid_out {
    seam_layout layout;
    sm_memory *memory;
    size_t skew; // the low bits of the address at which kernels see the memory's first byte
    // The word at `edge` holds bytes of other owners too, which a kernel's store would rewrite.
    size_t edge;      // SIZE_MAX if there is none
    sm_memory *spare; // see sm_side
} sm_laid_out;

sm_laid_out sm_lay_out(seam_span span, seam_layout layout);

// Takes the scratch memory, if any, that a conversion into `to` needs. It may unlock.
seam_status sm_convert_reserve(sm_work *work, sm_laid_out *to);

// Whether each element has the same bits and the same channel number on both sides.
bool sm_convert_keeps_bits(const seam_layout *to, const seam_layout *from);

seam_status sm_convert_encode(sm_encoder *encoder, const sm_laid_out *to, const sm_laid_out *from);

#endif
