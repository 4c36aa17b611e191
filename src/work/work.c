// Gathering the uses of a piece of work.
#include "work/work.h"

#include <string.h>

void sm_work_init(sm_work *work, seam_device *device, const char *name, sm_use *storage,
                  sm_work_encoder encode)
{
    *work = (sm_work){.device = device,
                      .name = name,
                      .uses = storage,
                      .encode = encode,
                      .tested = &work->guarded,
                      .activity = {SM_ACTIVITY_WORK, work, NULL}};
    sm_list_init(&work->scratch);
    sm_list_init(&work->guarded);
}

void sm_work_insert(sm_work *work, sm_use use)
{
    size_t at = work->count;
    while (at > 0 && work->uses[at - 1].buffer != use.buffer)
        at--;
    if (at > 0 && at < work->count)
        memmove(work->uses + at + 1, work->uses + at, (work->count - at) * sizeof use);
    work->uses[at > 0 ? at : work->count] = use;
    work->count++;
}

static bool have_same_bytes(const seam_buffer *a, const seam_buffer *b)
{
    return a == b || (a->from.object && a->from.object == b->from.object);
}

static seam_status refuse_overlap(const char *what, const sm_use *use, const sm_use *other)
{
    sm_range a = other->range, b = use->range;
    sm_error_set("%s: bytes %zu to %zu of %s overlap bytes %zu to %zu in the same call, and one of "
                 "the two is written.",
                 what, b.begin, b.end, sm_buffer_name_unlocked(use->buffer).text, a.begin, a.end);
    if (other->buffer != use->buffer)
        return sm_fail(SEAM_ERROR_OVERLAP,
                       "%s They are two imports of one dma-buf, so use only one.",
                       seam_last_error());
    size_t begin = SM_MIN(a.begin, b.begin), end = SM_MAX(a.end, b.end);
    return sm_fail(
        SEAM_ERROR_OVERLAP,
        "%s Make the spans identical or disjoint. A kernel can take one span for both, "
        "seam_writes(seam_range(buffer, %zu, %zu)), and their offsets in it, %zu and %zu "
        "bytes, as two values.",
        seam_last_error(), begin, end - begin, a.begin - begin, b.begin - begin);
}

seam_status sm_work_add(sm_work *work, const char *what, seam_arg_kind kind, seam_span span)
{
    SM_TRY(sm_span_check(span, what));
    seam_buffer *buffer = span.buffer;
    if (buffer->device != work->device)
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: %s belongs to another device (%s). Wrap its memory on this one too.",
                       what, sm_buffer_name_unlocked(buffer).text,
                       buffer->device->driver->facts.name);
    sm_use use = {.buffer = buffer,
                  .range = sm_span_range(span),
                  .reads = kind != SEAM_ARG_OVERWRITES,
                  .writes = kind != SEAM_ARG_READS};
    if (use.writes && sm_flags_read_only(buffer->flags))
        return sm_fail(SEAM_ERROR_READ_ONLY,
                       "%s: %s is %s, so work may not write it. Use seam_reads, or a copy of it.",
                       what, sm_buffer_name_unlocked(buffer).text,
                       buffer->origin == SM_ORIGIN_LOADED ? "a loaded file"
                       : buffer->flags & SEAM_CONSTANT    ? "SEAM_CONSTANT"
                                                          : "SEAM_READ_ONLY");
    if (span.size == 0)
        return SEAM_OK;

    size_t index = sm_work_find(work, span);
    for (size_t i = 0; i < work->count; i++) {
        const sm_use *other = &work->uses[i];
        if (i != index && (use.writes || other->writes) && have_same_bytes(other->buffer, buffer) &&
            sm_range_size(sm_range_common(other->range, use.range)) > 0)
            return refuse_overlap(what, &use, other);
    }
    if (index == SM_MAX_ARGUMENTS)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "%s: the call uses more than %d spans and images. An image over a buffer "
                       "counts as two.",
                       what, SM_MAX_ARGUMENTS);
    if (index == work->count) {
        sm_work_insert(work, use);
    } else {
        work->uses[index].reads |= use.reads;
        work->uses[index].writes |= use.writes;
    }
    return SEAM_OK;
}

bool sm_use_can_bind(const sm_use *use, size_t alignment)
{
    sm_place place = sm_buffer_place(use->buffer, use->range.begin);
    return sm_is_aligned(place.offset, use->buffer->device->driver->facts.binding_alignment) &&
           sm_is_aligned(use->buffer->skew + use->range.begin, alignment) &&
           !(place.memory->no_offsets && place.offset > 0);
}
