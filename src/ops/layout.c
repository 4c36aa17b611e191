// Making layouts and checking them.
#include "ops/layout.h"

#include <string.h>

// No span has this many bytes, and sums of a few such numbers do not overflow.
#define TOO_FAR ((uint64_t)1 << 60)
#define KNOWN_FLAGS (SEAM_LAYOUT_PACKED | SEAM_LAYOUT_BGR)

size_t seam_element_size(seam_element element)
{
    static const uint8_t sizes[] = {
        [SEAM_ELEMENT_U8] = 1,       [SEAM_ELEMENT_UNORM8] = 1, [SEAM_ELEMENT_HALF] = 2,
        [SEAM_ELEMENT_BFLOAT16] = 2, [SEAM_ELEMENT_FLOAT] = 4,  [SEAM_ELEMENT_U32] = 4};
    return element > 0 && (size_t)element < SM_COUNT(sizes) ? sizes[element] : 0;
}

// ---- The usual layouts -------------------------------------------------------------------------

// It saturates, so that a layout that is too large is refused where it is used.
static ptrdiff_t times(ptrdiff_t stride, size_t count)
{
    int64_t product;
    bool fits = !sm_multiply_overflows(stride, count, &product) && product == (ptrdiff_t)product;
    return fits ? (ptrdiff_t)product : PTRDIFF_MAX;
}

// Each plane holds `together` channels, side by side. `slice_stride` is the size of a plane.
static seam_layout planes(seam_element element, size_t width, size_t height, size_t channels,
                          size_t together)
{
    seam_layout layout = {
        .element = element, .width = width, .height = height, .channels = channels, .items = 1};
    layout.channel_stride = (ptrdiff_t)seam_element_size(element);
    layout.x_stride = times(layout.channel_stride, together);
    layout.y_stride = times(layout.x_stride, width);
    layout.slice_stride = times(layout.y_stride, height);
    layout.item_stride = times(layout.slice_stride, sm_divide_up(channels, SM_MAX(together, 1)));
    return layout;
}

seam_layout seam_interleaved(seam_element element, size_t width, size_t height, size_t channels)
{
    seam_layout layout = planes(element, width, height, channels, channels);
    layout.slice_stride = 0;
    return layout;
}

seam_layout seam_planar(seam_element element, size_t width, size_t height, size_t channels)
{
    seam_layout layout = planes(element, width, height, channels, 1);
    layout.channel_stride = layout.slice_stride;
    layout.slice_stride = 0;
    return layout;
}

seam_layout seam_packed(seam_element element, size_t width, size_t height, size_t channels)
{
    seam_layout layout = planes(element, width, height, channels, 4);
    layout.flags = SEAM_LAYOUT_PACKED;
    return layout;
}

// ---- Measuring ---------------------------------------------------------------------------------

#define AXES 5

typedef struct axis {
    const char *name;
    size_t count;
    ptrdiff_t stride;
} axis;

static void list_axes(const seam_layout *layout, axis axes[AXES])
{
    bool packed = layout->flags & SEAM_LAYOUT_PACKED;
    axes[0] = (axis){"channel_stride", packed ? 4 : layout->channels, layout->channel_stride};
    axes[1] = (axis){"x_stride", layout->width, layout->x_stride};
    axes[2] = (axis){"y_stride", layout->height, layout->y_stride};
    axes[3] = (axis){"slice_stride", packed ? sm_divide_up(layout->channels, 4) : 1,
                     layout->slice_stride};
    axes[4] = (axis){"item_stride", layout->items, layout->item_stride};
}

static uint64_t step_of(axis along)
{
    return along.stride < 0 ? 0 - (uint64_t)along.stride : (uint64_t)along.stride;
}

// From the axis's first element to its last.
static uint64_t length_of(axis along)
{
    uint64_t step = step_of(along), steps = along.count - 1;
    return steps > 0 && step > TOO_FAR / steps ? TOO_FAR : step * steps;
}

// How far the elements go below and above the layout's offset.
static void measure(const seam_layout *layout, uint64_t *below, uint64_t *above)
{
    axis axes[AXES];
    list_axes(layout, axes);
    *below = 0;
    *above = seam_element_size(layout->element);
    for (size_t i = 0; i < AXES; i++)
        *(axes[i].stride < 0 ? below : above) += length_of(axes[i]);
}

size_t seam_layout_size(seam_layout layout)
{
    if (sm_layout_is_empty(&layout))
        return 0;
    uint64_t below, above;
    measure(&layout, &below, &above);
    uint64_t most = SM_MIN(TOO_FAR - 1, (uint64_t)PTRDIFF_MAX - 1);
    bool fits = below <= layout.offset && layout.offset <= most && above <= most - layout.offset;
    return fits && seam_element_size(layout.element) ? layout.offset + (size_t)above : SIZE_MAX;
}

sm_range sm_layout_range(const seam_layout *layout)
{
    if (sm_layout_is_empty(layout))
        return (sm_range){0, 0};
    uint64_t below, above;
    measure(layout, &below, &above);
    return (sm_range){layout->offset - (size_t)below, layout->offset + (size_t)above};
}

bool sm_layout_is_dense(const seam_layout *layout)
{
    size_t elements = layout->width * layout->height * sm_layout_lanes(layout) * layout->items;
    return elements * seam_element_size(layout->element) == sm_range_size(sm_layout_range(layout));
}

bool sm_layout_same_steps(const seam_layout *a, const seam_layout *b)
{
    axis first[AXES], second[AXES];
    list_axes(a, first);
    list_axes(b, second);
    for (size_t i = 0; i < AXES; i++)
        if (first[i].count != second[i].count ||
            (first[i].count > 1 && first[i].stride != second[i].stride))
            return false;
    return true;
}

// ---- Checking ----------------------------------------------------------------------------------

static seam_status check_fields(const char *what, const seam_layout *layout)
{
    static const seam_layout zero;
    if (!seam_element_size(layout->element))
        return sm_fail(SEAM_ERROR_INVALID, "%s: element type %d is unknown. Use a SEAM_ELEMENT_*.",
                       what, layout->element);
    if ((layout->flags & ~(seam_layout_flags)KNOWN_FLAGS) ||
        memcmp(layout->reserved, zero.reserved, sizeof zero.reserved) != 0)
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: the layout's flags, 0x%x, are unknown, or its .reserved is not zero. "
                       "Start from seam_interleaved, seam_planar or seam_packed.",
                       what, layout->flags);
    if ((layout->flags & SEAM_LAYOUT_BGR) && layout->channels != 3 && layout->channels != 4)
        return sm_fail(SEAM_ERROR_INVALID, "%s: SEAM_LAYOUT_BGR needs 3 or 4 channels, not %zu.",
                       what, layout->channels);
    return SEAM_OK;
}

static seam_status check_inside(const char *what, const seam_layout *layout, size_t size)
{
    size_t needed = seam_layout_size(*layout);
    if (needed <= size)
        return SEAM_OK;
    if (needed != SIZE_MAX)
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "%s: the layout ends at byte %zu, but its span has only %zu.", what, needed,
                       size);
    uint64_t below, above;
    measure(layout, &below, &above);
    if (below > layout->offset && below < TOO_FAR)
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "%s: negative strides lead %llu bytes down from offset %zu, which is before "
                       "the span. Set .offset to the place of the first element.",
                       what, (unsigned long long)below, layout->offset);
    return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                   "%s: the addresses of %zu x %zu x %zu x %zu elements from offset %zu overflow. "
                   "Check the shape and the strides.",
                   what, layout->width, layout->height, layout->channels, layout->items,
                   layout->offset);
}

// Each axis must step over all that the axes with smaller steps cover.
static seam_status check_distinct(const char *what, const seam_layout *layout)
{
    axis axes[AXES];
    list_axes(layout, axes);
    for (size_t i = 0; i < AXES; i++) {
        uint64_t step = step_of(axes[i]), covered = seam_element_size(layout->element);
        for (size_t j = 0; j < AXES; j++)
            if (step_of(axes[j]) < step || (step_of(axes[j]) == step && j < i))
                covered += length_of(axes[j]);
        if (axes[i].count > 1 && step < covered)
            return sm_fail(SEAM_ERROR_OVERLAP,
                           "%s: elements would overlap, as .%s is %td and each of its steps covers "
                           "%llu bytes. Make it at least that.",
                           what, axes[i].name, axes[i].stride, (unsigned long long)covered);
    }
    return SEAM_OK;
}

seam_status sm_layout_add(sm_work *work, const char *what, seam_span span,
                          const seam_layout *layout, bool writes)
{
    SM_TRY(sm_span_check(span, what));
    SM_TRY(check_fields(what, layout));
    SM_TRY(check_inside(what, layout, span.size));
    if (writes && !sm_layout_is_empty(layout))
        SM_TRY(check_distinct(what, layout));

    // A mirror comes home by whole ranges, so the device must first have the bytes in the gaps.
    seam_arg_kind kind = !writes                      ? SEAM_ARG_READS
                         : sm_layout_is_dense(layout) ? SEAM_ARG_OVERWRITES
                                                      : SEAM_ARG_WRITES;
    sm_range range = sm_layout_range(layout);
    seam_span used = {span.buffer, span.offset + range.begin, sm_range_size(range)};
    if (sm_work_find(work, used) < work->count)
        return sm_fail(SEAM_ERROR_OVERLAP,
                       "%s: both sides are the same %zu bytes, and a conversion cannot work in "
                       "place. Use another span.",
                       what, used.size);
    return sm_work_add(work, what, kind, used);
}

seam_status sm_layout_check_pair(const char *caller, const seam_layout *to, const seam_layout *from)
{
    bool alpha = SM_MIN(to->channels, from->channels) == 3 && to->channels + from->channels == 7;
    if (to->width != from->width || to->height != from->height || to->items != from->items ||
        (to->channels != from->channels && !alpha))
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: in width, height, channels and items, the destination is %zu x %zu x "
                       "%zu x %zu and the source %zu x %zu x %zu x %zu. Make them equal.",
                       caller, to->width, to->height, to->channels, to->items, from->width,
                       from->height, from->channels, from->items);
    if ((to->element == SEAM_ELEMENT_U32) != (from->element == SEAM_ELEMENT_U32))
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "%s: the element types are %d and %d, and SEAM_ELEMENT_U32 converts to no "
                       "other. Use it on both sides.",
                       caller, to->element, from->element);
    return SEAM_OK;
}
