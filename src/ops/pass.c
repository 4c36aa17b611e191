// Cuts a pass into parts that fit a binding, and gives each to the fastest kernel that takes it.
#include "ops/pass.h"

#include "base/numbers.h"
#include "base/ranges.h"
#include "kernels/builtin.h"

#include <stdlib.h>

#define MOST_GROUPS 65535 // along any axis, on every device
// Below this, a row leaves most of the planes kernel's group idle.
#define NARROWEST_PLANES_ROW 64
#define QUADS_PER_THREAD 2

// ---- Measuring and cutting ---------------------------------------------------------------------

// The bytes that the kernels may touch in one cell, counted from it.
static void cell_bounds(const sm_side *side, size_t lanes, int64_t *low, int64_t *high)
{
    *low = *high = side->lanes[0];
    for (size_t lane = 1; lane < lanes; lane++) {
        *low = SM_MIN(*low, side->lanes[lane]);
        *high = SM_MAX(*high, side->lanes[lane]);
    }
    *high += (int64_t)seam_element_size(side->element);
    if (side->pixel_size) {
        *low = 0;
        *high = (int64_t)side->pixel_size;
    }
}

static int64_t length_along(const sm_pass *pass, const sm_side *side, size_t axis)
{
    return side->strides[axis] * (int64_t)(pass->counts[axis] - 1);
}

static sm_range bytes_of(const sm_pass *pass, const sm_side *side)
{
    int64_t low, high;
    cell_bounds(side, pass->lanes, &low, &high);
    for (size_t axis = 0; axis < SM_AXES; axis++)
        *(side->strides[axis] < 0 ? &low : &high) += length_along(pass, side, axis);
    return (sm_range){(size_t)(side->origin + low), (size_t)(side->origin + high)};
}

// Leaves the first `count` steps of an axis in `pass`, and returns the rest.
static sm_pass cut_axis(sm_pass *pass, size_t axis, size_t count)
{
    sm_pass rest = *pass;
    pass->counts[axis] = count;
    rest.counts[axis] -= count;
    rest.to.origin += (int64_t)count * rest.to.strides[axis];
    rest.from.origin += (int64_t)count * rest.from.strides[axis];
    return rest;
}

static sm_pass cut_lanes(sm_pass *pass, size_t count)
{
    sm_pass rest = *pass;
    pass->lanes = count;
    pass->read_lanes = SM_MIN(pass->read_lanes, count);
    rest.lanes -= count;
    rest.read_lanes -= pass->read_lanes;
    for (size_t lane = 0; lane < rest.lanes; lane++) {
        rest.to.lanes[lane] = pass->to.lanes[count + lane];
        rest.from.lanes[lane] = pass->from.lanes[count + lane];
    }
    return rest;
}

// Halves whatever spreads `side` furthest, or only takes off the step with the highest bytes.
static sm_pass cut_longest(sm_pass *pass, const sm_side *side, bool halves)
{
    size_t longest = 0;
    for (size_t axis = 1; axis < SM_AXES; axis++)
        if (llabs(length_along(pass, side, axis)) > llabs(length_along(pass, side, longest)))
            longest = axis;
    int64_t low, high;
    cell_bounds(side, pass->lanes, &low, &high);
    if (high - low > llabs(length_along(pass, side, longest)))
        return cut_lanes(pass, pass->lanes / 2);
    if (!halves)
        return cut_axis(pass, longest, side->strides[longest] > 0 ? pass->counts[longest] - 1 : 1);
    size_t half = pass->counts[longest] / 2;
    return cut_axis(pass, longest, half > 16 ? sm_round_down(half, 16) : half);
}

// ---- The two kernels ---------------------------------------------------------------------------

// Binds a side, and gives the place of its first cell in the binding, which may be before it.
static sm_operand bind_side(sm_encoder *encoder, const sm_pass *pass, const sm_side *side,
                            uint32_t *origin)
{
    sm_range bytes = bytes_of(pass, side);
    uint32_t lead;
    sm_operand operand =
        sm_builtin_bind(&encoder->timeline->driver->facts, (sm_place){side->memory, bytes.begin},
                        sm_range_size(bytes), side == &pass->to, &lead);
    *origin = (uint32_t)(side->origin - (int64_t)bytes.begin) + lead;
    return operand;
}

static seam_status launch(sm_encoder *encoder, const seam_kernel_desc *desc, seam_grid groups,
                          const sm_operand operands[3])
{
    groups.x = SM_MIN(groups.x, MOST_GROUPS);
    SM_TRY(sm_encode_builtin(encoder, desc, groups, operands, 3));
    encoder->has_written = true;
    return SEAM_OK;
}

static sm_convert_side side_values(const sm_side *side, uint32_t origin)
{
    sm_convert_side values = {.element = (uint32_t)side->element,
                              .size = (uint32_t)seam_element_size(side->element),
                              .skew = (uint32_t)(side->skew % 4)};
    for (size_t i = 0; i < 4; i++) {
        values.strides[i] = (uint32_t)side->strides[i];
        values.lanes[i] = origin + (uint32_t)side->lanes[i];
    }
    return values;
}

static seam_status run_general(sm_encoder *encoder, const sm_pass *pass)
{
    const size_t *counts = pass->counts;
    size_t cells = counts[0] * counts[1] * counts[2] * counts[3];
    sm_convert_values values = {.cells = (uint32_t)cells,
                                .width = (uint32_t)counts[SM_AXIS_X],
                                .height = (uint32_t)counts[SM_AXIS_Y],
                                .slices = (uint32_t)counts[SM_AXIS_SLICE],
                                .lanes = (uint32_t)pass->lanes,
                                .read_lanes = (uint32_t)pass->read_lanes,
                                .filler = pass->filler};
    uint32_t to, from;
    sm_operand operands[] = {bind_side(encoder, pass, &pass->to, &to),
                             bind_side(encoder, pass, &pass->from, &from),
                             sm_value_operand(&values, sizeof values)};
    values.to = side_values(&pass->to, to);
    values.from = side_values(&pass->from, from);
    return launch(encoder, &sm_convert_kernel,
                  seam_grid1(sm_divide_up(cells, sm_convert_kernel.group[0])), operands);
}

static bool rows_aligned(const sm_side *side, size_t alignment)
{
    int64_t bits = side->origin | side->strides[SM_AXIS_Y] | side->strides[SM_AXIS_SLICE] |
                   side->strides[SM_AXIS_ITEM];
    return sm_is_aligned((size_t)bits | side->skew, alignment);
}

static bool suits_planes(const sm_pass *pass)
{
    const sm_side *to = &pass->to, *from = &pass->from;
    const size_t *counts = pass->counts;
    bool bytes = seam_element_size(from->element) == 1 && from->pixel_size - 1 < 4;
    bool halves = from->element == SEAM_ELEMENT_HALF && from->pixel_size == 8;
    int64_t planes = to->lanes[0] | to->lanes[1] | to->lanes[2] | to->lanes[3];
    return (bytes || halves) && to->element == SEAM_ELEMENT_FLOAT && to->strides[SM_AXIS_X] == 4 &&
           pass->read_lanes == pass->lanes && sm_is_aligned((size_t)planes, 16) &&
           rows_aligned(to, 16) && rows_aligned(from, from->pixel_size < 4 ? 4 : 16) &&
           counts[SM_AXIS_X] >= NARROWEST_PLANES_ROW && counts[SM_AXIS_Y] <= MOST_GROUPS &&
           counts[SM_AXIS_SLICE] * counts[SM_AXIS_ITEM] <= MOST_GROUPS;
}

static seam_status run_planes(sm_encoder *encoder, const sm_pass *pass)
{
    const size_t *counts = pass->counts;
    sm_planes_values values = {.quads = (uint32_t)(counts[SM_AXIS_X] / 4),
                               .slices = (uint32_t)counts[SM_AXIS_SLICE],
                               .element = (uint32_t)pass->from.element,
                               .pixel_size = (uint32_t)pass->from.pixel_size,
                               .planes = {SM_NO_PLANE, SM_NO_PLANE, SM_NO_PLANE, SM_NO_PLANE}};
    uint32_t to;
    sm_operand operands[] = {bind_side(encoder, pass, &pass->to, &to),
                             bind_side(encoder, pass, &pass->from, &values.from_origin),
                             sm_value_operand(&values, sizeof values)};
    for (size_t axis = SM_AXIS_Y; axis < SM_AXES; axis++) {
        values.to_strides[axis - 1] = (uint32_t)pass->to.strides[axis];
        values.from_strides[axis - 1] = (uint32_t)pass->from.strides[axis];
    }
    int64_t size = (int64_t)seam_element_size(pass->from.element);
    for (size_t lane = 0; lane < pass->lanes; lane++)
        values.planes[pass->from.lanes[lane] / size] = to + (uint32_t)pass->to.lanes[lane];
    size_t groups = sm_divide_up(values.quads, QUADS_PER_THREAD * sm_planes_kernel.group[0]);
    return launch(
        encoder, &sm_planes_kernel,
        seam_grid3(groups, counts[SM_AXIS_Y], counts[SM_AXIS_SLICE] * counts[SM_AXIS_ITEM]),
        operands);
}

// ---- Running -----------------------------------------------------------------------------------

static seam_status run_part(sm_encoder *encoder, sm_pass pass);

// Narrows a pass down to the few cells at the edge, and converts those in a copy of their bytes.
static seam_status run_at_edge(sm_encoder *encoder, sm_pass pass)
{
    sm_range bytes = bytes_of(&pass, &pass.to);
    if (sm_range_size(bytes) > SM_SPARE_BYTES) {
        sm_pass rest = cut_longest(&pass, &pass.to, false);
        SM_TRY(run_part(encoder, pass));
        return run_part(encoder, rest);
    }
    sm_place real = {pass.to.memory, bytes.begin}, spare = {pass.to.spare, 0};
    pass.to.memory = spare.memory;
    pass.to.origin -= (int64_t)bytes.begin;
    pass.to.skew = 0;
    SM_TRY(sm_encode_copy(encoder, spare, real, sm_range_size(bytes)));
    SM_TRY(run_general(encoder, &pass));
    return sm_encode_copy(encoder, real, spare, sm_range_size(bytes));
}

static seam_status run_part(sm_encoder *encoder, sm_pass pass)
{
    const sm_side *sides[] = {&pass.to, &pass.from};
    for (size_t i = 0; i < SM_COUNT(sides); i++) {
        sm_range bytes = bytes_of(&pass, sides[i]);
        if (sm_builtin_misses((sm_place){sides[i]->memory, 0}, bytes.end))
            return sm_fail(SEAM_ERROR_LIMIT,
                           "this driver binds this memory only at its start, so it can convert "
                           "only within its first 2 GiB. Use smaller buffers.");
        if (sm_range_size(bytes) > sm_builtin_reach(&encoder->timeline->driver->facts)) {
            sm_pass rest = cut_longest(&pass, sides[i], true);
            SM_TRY(run_part(encoder, pass));
            return run_part(encoder, rest);
        }
    }
    if (pass.to.spare && bytes_of(&pass, &pass.to).end > pass.to.edge)
        return run_at_edge(encoder, pass);
    if (!suits_planes(&pass))
        return run_general(encoder, &pass);
    sm_pass tail = cut_axis(&pass, SM_AXIS_X, sm_round_down(pass.counts[SM_AXIS_X], 4));
    SM_TRY(run_planes(encoder, &pass));
    return tail.counts[SM_AXIS_X] > 0 ? run_general(encoder, &tail) : SEAM_OK;
}

seam_status sm_pass_run(sm_encoder *encoder, sm_pass pass)
{
    // Rows with no gap on either side are one long row.
    int64_t width = (int64_t)pass.counts[SM_AXIS_X];
    if (width > 1 && pass.to.strides[SM_AXIS_Y] == width * pass.to.strides[SM_AXIS_X] &&
        pass.from.strides[SM_AXIS_Y] == width * pass.from.strides[SM_AXIS_X]) {
        pass.counts[SM_AXIS_X] *= pass.counts[SM_AXIS_Y];
        pass.counts[SM_AXIS_Y] = 1;
        pass.to.strides[SM_AXIS_Y] = pass.from.strides[SM_AXIS_Y] = 0;
    }
    return run_part(encoder, pass);
}
