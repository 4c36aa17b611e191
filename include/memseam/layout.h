// Layouts: how a picture or a tensor lies in a span, and copies that change that on the device.
#include "memseam.h" // which includes this file in its turn

#ifndef MEMSEAM_LAYOUT_H
#define MEMSEAM_LAYOUT_H

#ifdef __cplusplus
extern "C" {
#endif

// The type of the numbers in a layout.
typedef int32_t seam_element;
enum {
    SEAM_ELEMENT_U8 = 1,     // a byte that stands for 0 to 255
    SEAM_ELEMENT_UNORM8 = 2, // a byte that stands for 0 to 1
    SEAM_ELEMENT_HALF = 3,
    SEAM_ELEMENT_BFLOAT16 = 4,
    SEAM_ELEMENT_FLOAT = 5,
    SEAM_ELEMENT_U32 = 6 // converts to nothing else
};

// Returns the bytes in one element, or 0 for a type that this version does not know.
SEAM_API size_t seam_element_size(seam_element element);

typedef uint32_t seam_layout_flags;
enum {
    // Channels come four to a slice, and the last slice is padded to four.
    SEAM_LAYOUT_PACKED = 1 << 0,
    // Of three or four channels, the first and the third have changed places.
    SEAM_LAYOUT_BGR = 1 << 1
};

// A plain value, checked where it is used. Strides count bytes, and may be padded or negative. The
// element of an item, channel, row and column lies this far into the span:
//
//     offset + item * item_stride + channel * channel_stride + y * y_stride + x * x_stride
//
// If packed, the channel's part is channel / 4 * slice_stride + channel % 4 * channel_stride.
typedef struct seam_layout {
    seam_element element;
    seam_layout_flags flags;
    size_t width, height, channels, items;
    size_t offset;
    ptrdiff_t x_stride, y_stride, channel_stride, slice_stride, item_stride;
    uint64_t reserved[3];
} seam_layout;

// Returns the layout of one item with a pixel's channels side by side (HWC), and no gaps. As in the
// next two, `item_stride` is ready for more items.
SEAM_API seam_layout seam_interleaved(seam_element element, size_t width, size_t height,
                                      size_t channels);

// Returns the layout of one item with a plane for each channel (CHW), and no gaps.
SEAM_API seam_layout seam_planar(seam_element element, size_t width, size_t height,
                                 size_t channels);

// Returns the layout of one item with four channels to a slice, as Core ML has them.
SEAM_API seam_layout seam_packed(seam_element element, size_t width, size_t height,
                                 size_t channels);

// Returns the size of the smallest span that holds the layout, or SIZE_MAX if none does.
SEAM_API size_t seam_layout_size(seam_layout layout);

// Queues a copy that converts the elements and rearranges them. The shapes must be equal, except
// that three channels may become four, with an opaque alpha, and four three. Rounding is to nearest
// even, and the same on every device. The padding of a packed destination becomes zero; all other
// bytes between its elements keep their value.
//
// The first conversion of each kind blocks while its kernel compiles. Fails with SEAM_ERROR_OVERLAP
// if the two sides or the destination's elements overlap, with SEAM_ERROR_UNSUPPORTED between
// SEAM_ELEMENT_U32 and another type, and otherwise as seam_dispatch does.
SEAM_API seam_status seam_convert(seam_span to, seam_layout to_layout, seam_span from,
                                  seam_layout from_layout);

#ifdef __cplusplus
}
#endif

#endif
