// Conversion as a plain loop on the host, in double precision, and random layouts to try it on.
#ifndef IMAGES_REFERENCE_H
#define IMAGES_REFERENCE_H

#include "harness/rig.h"

// A source's NaN must arrive as some NaN, so where `got` has one, `to` gets the same.
void reference_convert(unsigned char *to, seam_layout to_layout, const unsigned char *from,
                       seam_layout from_layout, const unsigned char *got);

void random_seed(uint64_t seed);
size_t random_below(size_t limit);
// Freed when the case ends.
unsigned char *random_bytes(size_t size);
// Any order of axes, with gaps, odd addresses and negative strides.
seam_layout random_layout(seam_element element, size_t width, size_t height, size_t channels,
                          size_t items);

// Converts `bytes` into a buffer of random ones, and checks every byte of that.
void check_conversion(seam_layout to, seam_layout from, const void *bytes);

#endif
