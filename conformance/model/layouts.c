// Random layouts, and conversion as a plain loop. Rounding is left to the tests in ../images.
#include "operations.h"

seam_layout pick_layout(world *w, seam_element element, size_t width, size_t height,
                        size_t channels, size_t items)
{
    static seam_layout (*const makers[])(seam_element, size_t, size_t, size_t) = {
        seam_interleaved, seam_interleaved, seam_planar, seam_planar, seam_packed};
    size_t padding = pick(w, 3) ? 0 : pick(w, 5);
    seam_layout layout = makers[pick(w, COUNT(makers))](element, width + padding, height, channels);
    layout.width = width;
    layout.items = items;
    if (!pick(w, 6)) {
        layout.offset = (height - 1) * (size_t)layout.y_stride;
        layout.y_stride = -layout.y_stride;
    }
    if ((channels == 3 || channels == 4) && !pick(w, 6))
        layout.flags |= SEAM_LAYOUT_BGR;
    return layout;
}

seam_element pick_widened(world *w, seam_element element)
{
    return seam_element_size(element) == 1 && pick(w, 2) ? SEAM_ELEMENT_FLOAT : element;
}

static size_t row_of(const seam_layout *layout, size_t item, size_t channel, size_t y)
{
    if ((layout->flags & SEAM_LAYOUT_BGR) && channel % 2 == 0)
        channel = 2 - channel;
    size_t slice = layout->flags & SEAM_LAYOUT_PACKED ? channel / 4 : 0;
    return layout->offset + item * (size_t)layout->item_stride + y * (size_t)layout->y_stride +
           slice * (size_t)layout->slice_stride +
           (channel - 4 * slice) * (size_t)layout->channel_stride;
}

// A padding lane has no `from`.
static void convert_element(unsigned char *to, seam_element to_type, const unsigned char *from,
                            seam_element from_type)
{
    if (!from) {
        memset(to, 0, seam_element_size(to_type));
    } else if (to_type == from_type) {
        memcpy(to, from, seam_element_size(to_type));
    } else {
        float value = from_type == SEAM_ELEMENT_U8 ? (float)*from : (float)*from / 255;
        memcpy(to, &value, sizeof value);
    }
}

void convert_flat(unsigned char *to, seam_layout to_layout, const unsigned char *from,
                  seam_layout from_layout)
{
    size_t height = to_layout.height, channels = to_layout.channels;
    size_t lanes = to_layout.flags & SEAM_LAYOUT_PACKED ? (channels + 3) / 4 * 4 : channels;
    for (size_t i = 0; i < to_layout.items * lanes * height; i++) {
        size_t y = i % height, channel = i / height % lanes, item = i / height / lanes;
        size_t to_row = row_of(&to_layout, item, channel, y);
        size_t from_row = row_of(&from_layout, item, channel, y);
        for (size_t x = 0; x < to_layout.width; x++)
            convert_element(to + to_row + x * (size_t)to_layout.x_stride, to_layout.element,
                            channel < channels ? from + from_row + x * (size_t)from_layout.x_stride
                                               : NULL,
                            from_layout.element);
    }
}
