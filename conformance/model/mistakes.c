// Calls that must be refused. The flat arrays do not change, and neither may anything else.
#include "operations.h"

typedef struct mistake {
    seam_status want;
    seam_status (*make)(world *w, const step *s);
} mistake;

static seam_span beyond(piece p)
{
    return seam_range(span_of(p).buffer, p.region->size - p.size + 1, p.size);
}

static seam_status dispatch(world *w, const step *s, seam_arg second, seam_arg last, size_t count)
{
    seam_arg args[] = {seam_reads(span_of(s->from)), second,
                       seam_value(&s->values, sizeof s->values), last};
    if (s->kind == STEP_ADD)
        return seam_dispatch(adder_of(w, s->to.on), seam_grid1(s->most), args, count);
    return seam_dispatch_indirect(adder_of(w, s->to.on), span_of(s->count), seam_grid1(s->most),
                                  args, count);
}

static seam_arg target_of(const step *s)
{
    return (s->variable ? seam_overwrites : seam_writes)(span_of(s->to));
}

static seam_status target_out_of_range(world *w, const step *s)
{
    return dispatch(w, s, seam_writes(beyond(s->to)), seam_local(0), 3);
}

static seam_status target_on_the_other_device(world *w, const step *s)
{
    return dispatch(w, s, seam_writes(seam_all(w->timelines[!s->to.on].filler)), seam_local(0), 3);
}

static seam_status too_much_local_memory(world *w, const step *s)
{
    uint64_t most = seam_device_limit(w->timelines[s->to.on].device, SEAM_LIMIT_LOCAL_BYTES);
    return dispatch(w, s, target_of(s), seam_local((size_t)most + 1), 4);
}

static seam_status source_out_of_range(world *w, const step *s)
{
    (void)w;
    return seam_copy(span_of(s->to), beyond(s->from));
}

static seam_status pattern_too_long(world *w, const step *s)
{
    return seam_fill(span_of(s->to), w->spare, s->to.size + 1);
}

static seam_status count_among_the_keys(world *w, const step *s)
{
    (void)w;
    return seam_sort_unique(span_of(s->to), seam_range(span_of(s->to).buffer, s->to.offset, WORD));
}

static seam_status scope_out_of_range(world *w, const step *s)
{
    seam_binding bindings[2];
    seam_scope *scope;
    seam_arg uses[] = {target_of(s), seam_reads(beyond(s->from))};
    return seam_native_begin(w->timelines[s->to.on].device, uses, 2, bindings, &scope);
}

static seam_status prefetch_out_of_range(world *w, const step *s)
{
    return seam_prefetch(beyond(s->from), pick(w, 2) ? SEAM_TO_HOST : SEAM_TO_DEVICE);
}

static seam_status cross_copy_of_another_size(world *w, const step *s)
{
    return seam_copy(seam_all(w->timelines[!s->to.on].filler), span_of(s->from));
}

static seam_status too_few_arguments(world *w, const step *s)
{
    return dispatch(w, s, target_of(s), seam_local(0), 2);
}

// The last needs a driver that counts a kernel's parameters.
static const mistake mistakes[] = {
    {SEAM_ERROR_OUT_OF_RANGE, target_out_of_range},
    {SEAM_ERROR_INVALID, target_on_the_other_device},
    {SEAM_ERROR_LIMIT, too_much_local_memory},
    {SEAM_ERROR_OUT_OF_RANGE, source_out_of_range},
    {SEAM_ERROR_INVALID, pattern_too_long},
    {SEAM_ERROR_OVERLAP, count_among_the_keys},
    {SEAM_ERROR_OUT_OF_RANGE, scope_out_of_range},
    {SEAM_ERROR_OUT_OF_RANGE, prefetch_out_of_range},
    {SEAM_ERROR_INVALID, cross_copy_of_another_size},
    {SEAM_ERROR_INVALID, too_few_arguments},
};

// Half of the time the host has the source open for writing, and writes it after the refusal.
bool do_refusal(world *w)
{
    step steps[2];
    size_t count = choose_steps(w, pick(w, 3) ? STEP_ADD : STEP_INDIRECT, EITHER_DEVICE, steps);
    if (!count || steps[count - 1].to.size < 2 * WORD)
        return false;
    const step *s = &steps[count - 1];
    const mistake *chosen =
        &mistakes[pick(w, COUNT(mistakes) - !counts_parameters(w->timelines[s->to.on].device))];
    unsigned char *data = NULL;
    if (!(flags_of(s->from) & (SEAM_DEVICE_ONLY | SEAM_CONSTANT)) && pick(w, 2))
        data = permit(w, s->from, SEAM_ACCESS_WRITE);
    statistics before[DEVICES];
    for (size_t on = 0; on < DEVICES; on++)
        before[on] = statistics_of(w->timelines[on].device);
    check_status(SITE("the mistaken call"), chosen->make(w, s), chosen->want, "");
    for (size_t on = 0; on < DEVICES && w->stage->alone; on++)
        check_no_effect(w->timelines[on].device, &before[on]);
    if (data)
        store(w, s->from, data, s->from.size);
    return true;
}
