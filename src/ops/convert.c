// Turns a pair of layouts into the driver's own copy, or into passes.
#include "ops/convert.h"

#include "ops/pass.h"
#include "work/queue.h"

sm_laid_out sm_lay_out(seam_span span, seam_layout layout)
{
    sm_place start = sm_buffer_place(span.buffer, span.offset);
    layout.offset += start.offset;
    const seam_buffer *buffer = span.buffer;
    bool has_neighbours = sm_placement_of(buffer->placement.mechanism) == SEAM_PLACED_SHARED &&
                          buffer->origin != SM_ORIGIN_ALLOCATED;
    size_t end = sm_buffer_place(buffer, buffer->size).offset;
    bool has_edge = buffer->device->driver->facts.stores_words && has_neighbours && end % 4 != 0;
    return (sm_laid_out){.layout = layout,
                         .memory = start.memory,
                         .skew = buffer->skew - buffer->base,
                         .edge = has_edge ? sm_round_down(end, 4) : SIZE_MAX};
}

seam_status sm_convert_reserve(sm_work *work, sm_laid_out *to)
{
    sm_place spare = {0};
    if (sm_layout_range(&to->layout).end > to->edge)
        SM_TRY(sm_work_scratch(work, SM_SPARE_BYTES, &spare));
    to->spare = spare.memory;
    return SEAM_OK;
}

// The two kinds of byte differ only in the number that they stand for.
static bool same_bits(seam_element a, seam_element b)
{
    return a == b || (seam_element_size(a) == 1 && seam_element_size(b) == 1);
}

bool sm_convert_keeps_bits(const seam_layout *to, const seam_layout *from)
{
    return same_bits(to->element, from->element) && to->channels == from->channels &&
           sm_layout_lanes(to) == to->channels && !((to->flags ^ from->flags) & SEAM_LAYOUT_BGR);
}

static uint32_t opaque(seam_element element)
{
    static const uint32_t bits[] = {
        [SEAM_ELEMENT_U8] = 255,           [SEAM_ELEMENT_UNORM8] = 255,
        [SEAM_ELEMENT_HALF] = 0x3C00,      [SEAM_ELEMENT_BFLOAT16] = 0x3F80,
        [SEAM_ELEMENT_FLOAT] = 0x3F800000, [SEAM_ELEMENT_U32] = 1};
    return bits[element];
}

// A stride that is never stepped may have any value, so it must stay out of sums.
static int64_t stride_of(ptrdiff_t stride, size_t count)
{
    return count > 1 ? stride : 0;
}

// The slices of four channels from `first` on, of which `lanes` are used.
static sm_side side_of(const sm_laid_out *data, size_t first, size_t lanes)
{
    const seam_layout *layout = &data->layout;
    int64_t channel = stride_of(layout->channel_stride, sm_layout_lanes(layout));
    int64_t slice = layout->flags & SEAM_LAYOUT_PACKED ? layout->slice_stride : 4 * channel;
    slice = layout->channels > 4 ? slice : 0;
    sm_side side = {.memory = data->memory,
                    .skew = data->skew,
                    .spare = data->spare,
                    .edge = data->edge,
                    .element = layout->element,
                    .origin = (int64_t)layout->offset + (int64_t)first * slice,
                    .strides = {stride_of(layout->x_stride, layout->width),
                                stride_of(layout->y_stride, layout->height), slice,
                                stride_of(layout->item_stride, layout->items)}};
    for (int64_t lane = 0; lane < (int64_t)lanes; lane++) {
        bool swapped = (layout->flags & SEAM_LAYOUT_BGR) && lane % 2 == 0;
        side.lanes[lane] = (swapped ? 2 - lane : lane) * channel;
    }
    return side;
}

static size_t whole_pixel_size(const seam_layout *layout)
{
    size_t size = seam_element_size(layout->element);
    size_t lanes = layout->flags & SEAM_LAYOUT_PACKED ? 4 : layout->channels;
    bool adjacent = lanes == 1 || layout->channel_stride == (ptrdiff_t)size;
    return lanes <= 4 && adjacent && layout->x_stride == (ptrdiff_t)(lanes * size) ? lanes * size
                                                                                   : 0;
}

// The pass for `slices` slices from `first` on, which are all alike.
static sm_pass pass_of(const sm_laid_out *to, const sm_laid_out *from, size_t first, size_t slices)
{
    const seam_layout *shape = &to->layout;
    size_t common = SM_MIN(shape->channels, from->layout.channels);
    sm_pass pass = {.counts = {shape->width, shape->height, slices, shape->items},
                    .lanes = SM_MIN(sm_layout_lanes(shape) - 4 * first, 4),
                    .read_lanes = SM_MIN(common - 4 * first, 4),
                    .filler = shape->channels > common ? opaque(shape->element) : 0};
    pass.to = side_of(to, first, pass.lanes);
    pass.from = side_of(from, first, pass.read_lanes);
    pass.from.pixel_size = whole_pixel_size(&from->layout);
    if (same_bits(pass.to.element, pass.from.element))
        pass.from.element = pass.to.element;
    return pass;
}

static sm_place lowest_place(const sm_laid_out *data)
{
    return (sm_place){data->memory, sm_layout_range(&data->layout).begin};
}

seam_status sm_convert_encode(sm_encoder *encoder, const sm_laid_out *to, const sm_laid_out *from)
{
    const seam_layout *shape = &to->layout;
    if (sm_convert_keeps_bits(shape, &from->layout) && sm_layout_is_dense(shape) &&
        sm_layout_same_steps(shape, &from->layout))
        return sm_encode_copy(encoder, lowest_place(to), lowest_place(from),
                              sm_range_size(sm_layout_range(shape)));
    size_t whole = shape->channels / 4;
    if (whole > 0)
        SM_TRY(sm_pass_run(encoder, pass_of(to, from, 0, whole)));
    if (shape->channels % 4 == 0)
        return SEAM_OK;
    return sm_pass_run(encoder, pass_of(to, from, whole, 1));
}

// ---- Between two spans -------------------------------------------------------------------------

typedef struct conversion {
    sm_work work;
    sm_laid_out to, from;
} conversion;

static seam_status reserve(sm_work *work)
{
    return sm_convert_reserve(work, &SM_CONTAINER(work, conversion, work)->to);
}

static seam_status encode(sm_work *work, sm_encoder *encoder)
{
    const conversion *job = SM_CONTAINER(work, conversion, work);
    return sm_convert_encode(encoder, &job->to, &job->from);
}

seam_status seam_convert(seam_span to, seam_layout to_layout, seam_span from,
                         seam_layout from_layout)
{
    SM_TRY(sm_span_check(to, "seam_convert's destination"));
    sm_use uses[2];
    conversion job;
    sm_work_init(&job.work, to.buffer->device, __func__, uses, encode);
    job.work.reserve = reserve;
    job.work.recordable = true;
    SM_TRY(sm_layout_add(&job.work, "seam_convert's destination", to, &to_layout, true));
    SM_TRY(sm_layout_add(&job.work, "seam_convert's source", from, &from_layout, false));
    SM_TRY(sm_layout_check_pair(__func__, &to_layout, &from_layout));
    if (sm_layout_is_empty(&to_layout))
        return SEAM_OK;
    job.to = sm_lay_out(to, to_layout);
    job.from = sm_lay_out(from, from_layout);
    return sm_work_queue(&job.work);
}
