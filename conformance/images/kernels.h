// to = 2 * from + (x, y, layer, 0), from an RGBA32F array image to a plain one, for each API.
#ifndef IMAGES_KERNELS_H
#define IMAGES_KERNELS_H

#include <memseam/memseam.h>

// It takes `from`, then the layer as a 32-bit value, then `to`. Its groups are 4 x 4, and it checks
// no bounds.
seam_kernel_desc twice_desc(void);

// The same from a plain image, with no layer, to a span of rows of 8 texels.
seam_kernel_desc fetch_desc(void);

#endif
