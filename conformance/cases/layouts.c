// Conversions between two spans.
#include "images/reference.h"

#define UNORM8 SEAM_ELEMENT_UNORM8
#define HALF SEAM_ELEMENT_HALF
#define FLOAT SEAM_ELEMENT_FLOAT

static const seam_element numbers[] = {SEAM_ELEMENT_U8, UNORM8, HALF, SEAM_ELEMENT_BFLOAT16, FLOAT};

// What `bytes` become, in a buffer that starts as zeros.
static const void *converted(seam_layout to, seam_layout from, const void *bytes)
{
    seam_span target = seam_all(make(seam_layout_size(to), NULL));
    OK(seam_convert(target, to, seam_all(make(seam_layout_size(from), bytes)), from));
    finish();
    return peek(target);
}

static void gaps_keep_their_bytes(void)
{
    seam_span to = seam_all(make_words(12, 100, 1)), from = seam_all(make_words(12, 0, 1));
    seam_layout corner = seam_planar(SEAM_ELEMENT_U32, 2, 2, 1);
    corner.y_stride = 4 * WORD;
    seam_layout middle = corner;
    middle.offset = 6 * WORD;
    // The second time, a device's copy of the gaps would be stale.
    for (int round = 0; round < 2; round++) {
        OK(seam_convert(to, corner, from, middle));
        finish();
        if (round == 0)
            poke(to, words(12, 0, 1));
    }
    static const uint32_t want[] = {6, 7, 2, 3, 10, 11, 6, 7, 8, 9, 10, 11};
    CHECK_BYTES(peek(to), want, sizeof want);
}

// Both sides touch a page that faults, first with their last byte and then with their first.
static void negative_strides(void)
{
    seam_layout row = seam_planar(FLOAT, 8, 1, 1), backwards = row;
    backwards.offset = 7 * WORD;
    backwards.x_stride = -4;
    seam_layout picture = seam_planar(SEAM_ELEMENT_U8, 5, 3, 1), flipped = picture;
    flipped.offset = 16;
    flipped.y_stride = -8;
    for (int at_end = 0; at_end < 2; at_end++) {
        unsigned char *in = guarded_pages(page), *out = guarded_pages(page);
        size_t start = at_end ? page - 32 : 0;
        memcpy(in + start, words(8, 0, 1), 32);
        seam_span to = seam_all(wrap(device, out + start, 32, 0));
        OK(seam_convert(to, row, seam_all(wrap(device, in + start, 32, 0)), backwards));
        finish();
        CHECK_WORDS(out + start, 8, 7, UINT32_MAX);

        in = guarded_pages(page) + (at_end ? page - 21 : 0);
        out = guarded_pages(page) + (at_end ? page - 15 : 0);
        write_pattern(in, 21);
        to = seam_all(wrap(device, out, 15, 0));
        OK(seam_convert(to, picture, seam_all(wrap(device, in, 21, 0)), flipped));
        finish();
        static const uint8_t want[] = {16, 17, 18, 19, 20, 8, 9, 10, 11, 12, 0, 1, 2, 3, 4};
        CHECK_BYTES(out, want, sizeof want);
    }
}

static void three_channels(void)
{
    static const size_t shapes[][3] = {{5, 3, 15}, {5, 3, 16}, {1921, 1081, 5763}};
    for (size_t i = 0; i < COUNT(shapes) - (options.size == SIZE_QUICK); i++) {
        seam_layout rgb = seam_interleaved(UNORM8, shapes[i][0], shapes[i][1], 3);
        seam_layout rgba = seam_interleaved(UNORM8, rgb.width, rgb.height, 4);
        rgb.y_stride = (ptrdiff_t)shapes[i][2];
        const unsigned char *bytes = pattern(seam_layout_size(rgb));
        const unsigned char *wide = converted(rgba, rgb, bytes), *back = converted(rgb, rgba, wide);
        for (size_t pixel = 0; pixel < rgb.width * rgb.height; pixel++) {
            size_t at = pixel / rgb.width * shapes[i][2] + pixel % rgb.width * 3;
            CHECK(memcmp(wide + 4 * pixel, bytes + at, 3) == 0 && wide[4 * pixel + 3] == 255);
            CHECK(memcmp(back + at, bytes + at, 3) == 0);
        }
    }
}

static void packed_channels(void)
{
    static const size_t counts[] = {1, 3, 5, 8};
    for (size_t i = 0; i < COUNT(counts); i++) {
        size_t channels = counts[i];
        float slices[2][36][4] = {0}, planes[8 * 36], pixels[36 * 8];
        for (size_t c = 0; c < channels; c++)
            for (size_t at = 0; at < 36; at++)
                slices[c / 4][at][c % 4] = planes[c * 36 + at] = pixels[at * channels + c] =
                    (float)(100 * c + at);
        seam_layout packed = seam_packed(FLOAT, 6, 6, channels);
        seam_layout planar = seam_planar(FLOAT, 6, 6, channels);
        CHECK_BYTES(converted(planar, packed, slices), planes, 36 * channels * WORD);
        CHECK_BYTES(converted(seam_interleaved(FLOAT, 6, 6, channels), packed, slices), pixels,
                    36 * channels * WORD);
        check_conversion(seam_packed(HALF, 6, 6, channels), planar, planes);
    }
}

static void rounding_to_half(void)
{
    float floats[] = {0x3p-16F, 0x1p-24F,     0x1p-25F,     65519, 65520,
                      -0.0F,    1 + 0x1p-11F, 1 + 0x3p-11F, 0};
    memcpy(&floats[8], &(uint32_t){0x7F800001}, WORD);
    static const uint16_t want[] = {0x0300, 0x0001, 0, 0x7BFF, 0x7C00, 0x8000, 0x3C00, 0x3C02};
    const uint16_t *got =
        converted(seam_planar(HALF, 9, 1, 1), seam_planar(FLOAT, 9, 1, 1), floats);
    CHECK_BYTES(got, want, sizeof want);
    CHECK((got[8] & 0x7FFF) > 0x7C00);
}

// Every value of the narrow types. The floats have every top, above a tie or a neighbour of one.
static void every_pair_of_types(void)
{
    static const uint32_t tails[] = {0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001};
    size_t count = 65536, step = sized(7, 1, 1);
    for (size_t from = 0; from < COUNT(numbers); from++) {
        size_t size = seam_element_size(numbers[from]), width = size == 1 ? 256 : count / step;
        unsigned char *bytes = pattern(width * size);
        for (size_t i = 0; i < width; i++) {
            uint32_t bits = (uint32_t)(i * step);
            bits = size == 4 ? bits << 16 | tails[random_below(COUNT(tails))] : bits;
            memcpy(bytes + i * size, &bits, size);
        }
        for (size_t to = 0; to < COUNT(numbers); to++) {
            note("element %d to %d", numbers[from], numbers[to]);
            check_conversion(seam_interleaved(numbers[to], width / 4, 1, 4),
                             seam_interleaved(numbers[from], width / 4, 1, 4), bytes);
        }
    }
}

// These take the kernel for planes, with and without a tail of the general one.
static void pixels_to_planes(void)
{
    random_seed(options.seed);
    for (size_t i = 0; i < 36; i++) {
        size_t channels = 1 + i % 9, width = 64 + 4 * random_below(90) + i / 18 * random_below(4);
        seam_layout from = i % 2 ? seam_packed(HALF, width, 3, channels)
                                 : seam_interleaved(numbers[i / 2 % 2], width, 3, 1 + i / 4 % 4);
        seam_layout to = seam_planar(FLOAT, width, 3, from.channels);
        if (from.channels == 4 && random_below(2)) {
            from.flags |= SEAM_LAYOUT_BGR;
            to.channels = 3;
        }
        if (i >= 18) {
            from.y_stride = (from.y_stride + 31) / 16 * 16;
            from.slice_stride = 3 * from.y_stride;
            from.item_stride = 3 * from.slice_stride;
            to.y_stride = (to.y_stride + 31) / 16 * 16;
            to.channel_stride = 3 * to.y_stride;
            to.item_stride = 9 * to.channel_stride;
            from.offset = 2 * (size_t)from.y_stride;
            from.y_stride = -from.y_stride;
        }
        to.items = from.items = 2;
        note("round %zu", i);
        check_conversion(to, from, random_bytes(seam_layout_size(from)));
    }
}

static void random_conversions(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t width = 1 + random_below(9), height = 1 + random_below(4);
        size_t channels = 1 + random_below(10), items = 1 + random_below(3);
        size_t others =
            (channels == 3 || channels == 4) && random_below(2) ? 7 - channels : channels;
        seam_layout from = random_layout(numbers[random_below(5)], width, height, channels, items);
        seam_layout to = random_layout(numbers[random_below(5)], width, height, others, items);
        if (random_below(10) == 0)
            to = from;
        else if (random_below(10) == 0)
            from.y_stride = 0, from.offset += 4 * KIB; // a source may repeat itself
        note("seed %llu, round %zu", (unsigned long long)options.seed, i);
        check_conversion(to, from, random_bytes(seam_layout_size(from)));
    }
}

static void random_layouts(void)
{
    random_seed(options.seed);
    random_conversions(sized(150, 500, 5000));
}

static void random_layouts_in_any_memory(void)
{
    random_seed(options.seed + (size_t)(current - variants) + 1);
    random_conversions(sized(4, 10, 100));
}

// Rows, and then planes, lie further apart than one binding reaches.
static void beyond_one_binding(void)
{
    uint64_t limit = seam_device_limit(device, SEAM_LIMIT_BINDING_SIZE);
    size_t far = limit < 1024 * MIB ? (size_t)limit / 2 + 4 * KIB : 520 * MIB;
    if (2 * far + 4 * KIB > seam_device_limit(device, SEAM_LIMIT_BUFFER_SIZE) ||
        (far > 100 * MIB && options.size != SIZE_HEAVY && !options.hardware))
        skip_case("it needs a buffer of %zu MiB", 2 * far / MIB);
    seam_span wide = seam_all(alloc(device, 2 * far + 4 * KIB, SEAM_DEVICE_ONLY));
    seam_layout rgb = seam_interleaved(UNORM8, 64, 3, 3);
    for (int by_rows = 0; by_rows < 2; by_rows++) {
        seam_layout spread = seam_planar(FLOAT, 64, 3, 3);
        *(by_rows ? &spread.y_stride : &spread.channel_stride) = (ptrdiff_t)far;
        size_t size = seam_layout_size(rgb);
        const unsigned char *bytes = random_bytes(size);
        seam_span back = seam_all(make(size, NULL));
        OK(seam_convert(wide, spread, seam_all(make(size, bytes)), rgb));
        OK(seam_convert(back, rgb, wide, spread));
        finish();
        CHECK_BYTES(peek(back), bytes, size);
    }
}

static void bad_layouts_write_nothing(void)
{
    seam_span to = seam_all(make_words(12, 0, 1)), from = seam_all(make_words(12, 50, 1));
    const seam_layout good = seam_planar(FLOAT, 4, 3, 1);
    seam_layout bad = good;
    bad.y_stride = 20;
    REFUSED(seam_convert(to, bad, from, good), SEAM_ERROR_OUT_OF_RANGE, "56");
    REFUSED(seam_convert(to, good, from, bad), SEAM_ERROR_OUT_OF_RANGE, "source");
    bad.y_stride = -16;
    REFUSED(seam_convert(to, bad, from, good), SEAM_ERROR_OUT_OF_RANGE, "32");
    bad.y_stride = PTRDIFF_MIN;
    REFUSED(seam_convert(to, bad, from, good), SEAM_ERROR_OUT_OF_RANGE, "overflow");
    bad = seam_planar(FLOAT, SIZE_MAX / 2, SIZE_MAX / 2, 3);
    REFUSED(seam_convert(to, bad, from, bad), SEAM_ERROR_OUT_OF_RANGE, "overflow");
    bad = good;
    bad.y_stride = 15;
    REFUSED(seam_convert(to, bad, from, good), SEAM_ERROR_OVERLAP, "y_stride is 15");
    REFUSED(seam_convert(to, seam_planar(FLOAT, 3, 4, 1), from, good), SEAM_ERROR_INVALID, "3 x 4");
    REFUSED(seam_convert(to, seam_planar(99, 4, 3, 1), from, good), SEAM_ERROR_INVALID, "99");
    REFUSED(seam_convert(to, seam_planar(SEAM_ELEMENT_U32, 4, 3, 1), from, good),
            SEAM_ERROR_UNSUPPORTED, "U32");
    REFUSED(seam_convert(to, good, to, good), SEAM_ERROR_OVERLAP, "48");
    REFUSED(seam_convert(to, seam_planar(HALF, 4, 3, 1), to, good), SEAM_ERROR_OVERLAP, "24");
    OK(seam_convert(to, seam_planar(FLOAT, 0, 5, 1), from, seam_planar(HALF, 0, 5, 1)));
    finish();
    CHECK_WORDS(peek(to), 12, 0, 1);
}

static const test_case cases[] = {
    CASE(gaps_keep_their_bytes, WRITABLE),
    CASE(negative_strides, ONCE),
    CASE(three_channels, ONCE),
    CASE(packed_channels, ONCE),
    CASE(rounding_to_half, ONCE),
    CASE(every_pair_of_types, ONCE),
    CASE(pixels_to_planes, ONCE),
    CASE(random_layouts, ONCE),
    CASE(random_layouts_in_any_memory, WRITABLE),
    CASE(beyond_one_binding, ONCE),
    CASE(bad_layouts_write_nothing, ONCE),
};
TOPIC(layouts, cases);
