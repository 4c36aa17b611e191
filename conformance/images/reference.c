// The reference shares no method with the kernels: it rounds real numbers with the C library.
#include "reference.h"

#include <math.h>

typedef struct real_format {
    int fraction_bits, exponent_bits;
} real_format;

static real_format format_of(seam_element element)
{
    return element == SEAM_ELEMENT_HALF       ? (real_format){10, 5}
           : element == SEAM_ELEMENT_BFLOAT16 ? (real_format){7, 8}
                                              : (real_format){23, 8};
}

static double decode(uint32_t bits, seam_element element)
{
    if (seam_element_size(element) == 1)
        return element == SEAM_ELEMENT_UNORM8 ? bits / 255.0 : bits;
    real_format format = format_of(element);
    int top = (1 << format.exponent_bits) - 1, exponent = (int)(bits >> format.fraction_bits) & top;
    double fraction = ldexp(bits & ((1U << format.fraction_bits) - 1), -format.fraction_bits);
    double size = exponent == top ? (fraction > 0 ? NAN : INFINITY)
                  : exponent      ? ldexp(1 + fraction, exponent - top / 2)
                                  : ldexp(fraction, 1 - top / 2);
    return bits >> (format.fraction_bits + format.exponent_bits) ? -size : size;
}

static uint32_t encode(double value, seam_element element)
{
    if (seam_element_size(element) == 1)
        return (uint32_t)rint(fmin(fmax(value * (element == SEAM_ELEMENT_U8 ? 1 : 255), 0), 255));
    real_format format = format_of(element);
    int top = (1 << format.exponent_bits) - 1, least = 1 - top / 2;
    double size = fabs(value), bits = ldexp(top, format.fraction_bits);
    if (isnan(value)) {
        bits++;
    } else if (isfinite(value)) {
        int exponent = size < ldexp(1, least) ? least : ilogb(size);
        bits = fmin(bits, ldexp(exponent - least, format.fraction_bits) +
                              rint(ldexp(size, format.fraction_bits - exponent)));
    }
    return (uint32_t)bits | (signbit(value) ? 1U : 0)
                                << (format.fraction_bits + format.exponent_bits);
}

static size_t place_of(const seam_layout *layout, size_t item, size_t channel, size_t y, size_t x)
{
    if ((layout->flags & SEAM_LAYOUT_BGR) && channel % 2 == 0)
        channel = 2 - channel;
    size_t slice = layout->flags & SEAM_LAYOUT_PACKED ? channel / 4 : 0;
    return layout->offset + item * (size_t)layout->item_stride + y * (size_t)layout->y_stride +
           x * (size_t)layout->x_stride + slice * (size_t)layout->slice_stride +
           (channel - 4 * slice) * (size_t)layout->channel_stride;
}

static uint32_t load(const unsigned char *at, seam_element element)
{
    uint32_t bits = 0;
    memcpy(&bits, at, seam_element_size(element));
    return bits;
}

static uint32_t converted(uint32_t bits, seam_element from, seam_element to, uint32_t got)
{
    if (from == to || seam_element_size(from) + seam_element_size(to) == 2)
        return bits;
    double value = decode(bits, from);
    return isnan(value) && isnan(decode(got, to)) ? got : encode(value, to);
}

void reference_convert(unsigned char *to, seam_layout to_layout, const unsigned char *from,
                       seam_layout from_layout, const unsigned char *got)
{
    size_t width = to_layout.width, height = to_layout.height, channels = to_layout.channels;
    size_t lanes = to_layout.flags & SEAM_LAYOUT_PACKED ? (channels + 3) / 4 * 4 : channels;
    seam_element element = to_layout.element;
    uint32_t alpha =
        element == SEAM_ELEMENT_U32 ? 1 : converted(255, SEAM_ELEMENT_UNORM8, element, 0);
    for (size_t i = 0; i < to_layout.items * lanes * height * width; i++) {
        size_t x = i % width, y = i / width % height, channel = i / width / height % lanes;
        size_t item = i / width / height / lanes, at = place_of(&to_layout, item, channel, y, x);
        uint32_t bits = channel < channels ? alpha : 0;
        if (channel < channels && channel < from_layout.channels) {
            bits = load(from + place_of(&from_layout, item, channel, y, x), from_layout.element);
            bits = converted(bits, from_layout.element, element, load(got + at, element));
        }
        memcpy(to + at, &bits, seam_element_size(element));
    }
}

// ---- Random data -------------------------------------------------------------------------------

static uint64_t state = 1;

void random_seed(uint64_t seed)
{
    state = seed;
}

size_t random_below(size_t limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % limit;
}

unsigned char *random_bytes(size_t size)
{
    unsigned char *bytes = pattern(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)random_below(256);
    return bytes;
}

seam_layout random_layout(seam_element element, size_t width, size_t height, size_t channels,
                          size_t items)
{
    bool packed = random_below(3) == 0;
    seam_layout layout = (packed ? seam_packed : seam_planar)(element, width, height, channels);
    layout.items = items;
    if ((channels == 3 || channels == 4) && random_below(3) == 0)
        layout.flags |= SEAM_LAYOUT_BGR;
    struct {
        ptrdiff_t *stride;
        size_t count;
    } axes[] = {{&layout.channel_stride, packed ? 4 : channels},
                {&layout.x_stride, width},
                {&layout.y_stride, height},
                {&layout.slice_stride, packed ? (channels + 3) / 4 : 1},
                {&layout.item_stride, items}};
    size_t step = seam_element_size(element), unit = random_below(4) ? step : 1;
    layout.offset = unit * random_below(5);
    bool shuffles = random_below(2);
    for (size_t i = 0; i < COUNT(axes); i++) {
        size_t chosen = shuffles ? i + random_below(COUNT(axes) - i) : i;
        size_t count = axes[chosen].count;
        step += random_below(4) ? 0 : unit * random_below(4);
        bool negative = random_below(6) == 0;
        *axes[chosen].stride = negative ? -(ptrdiff_t)step : (ptrdiff_t)step;
        layout.offset += negative ? step * (count - 1) : 0;
        step *= count;
        axes[chosen] = axes[i];
    }
    return layout;
}

void check_conversion(seam_layout to, seam_layout from, const void *bytes)
{
    size_t size = seam_layout_size(to);
    unsigned char *want = random_bytes(size);
    seam_buffer *target = make(size, want), *source = make(seam_layout_size(from), bytes);
    OK(seam_convert(seam_all(target), to, seam_all(source), from));
    finish();
    const unsigned char *got = peek(seam_all(target));
    reference_convert(want, to, bytes, from, got);
    CHECK_BYTES(got, want, size);
    release(target);
    release(source);
}
