// Finds, makes and fills the aligned copies of constant spans.
#include "memory/aligned.h"

// What a copy counts for at least, in memory and records.
#define LEAST_COST 512

static sm_aligned_copy *copy_at(sm_interval *entry)
{
    return SM_CONTAINER(entry, sm_aligned_copy, span);
}

typedef struct query {
    sm_range range;
    sm_aligned_copy *found;
} query;

static void match(void *context, sm_interval *entry, sm_range common)
{
    (void)common;
    query *wanted = context;
    if (entry->range.begin == wanted->range.begin && entry->range.end == wanted->range.end)
        wanted->found = copy_at(entry);
}

static sm_aligned_copy *find(const sm_use *use)
{
    query wanted = {use->range, NULL};
    sm_interval_visit(use->buffer->aligned.copies, use->range, match, &wanted);
    return wanted.found;
}

// A window that slides over the buffer must not multiply it, and copies that only save time must
// not take the memory that later buffers need.
static bool has_room(const seam_buffer *buffer, size_t size)
{
    const seam_device *device = buffer->device;
    uint64_t cost = (uint64_t)buffer->aligned.bytes + buffer->aligned.count * LEAST_COST + size;
    uint64_t memory = device->driver->facts.memory_bytes;
    return cost <= 2 * (uint64_t)buffer->size + 64 * SM_KIB &&
           (memory == 0 || device->pool.device_bytes + size <= memory / 4 * 3);
}

sm_aligned_copy *sm_aligned_get(const sm_use *use, bool may_create)
{
    seam_buffer *buffer = use->buffer;
    if (!(buffer->flags & SEAM_CONSTANT))
        return NULL;
    sm_aligned_copy *copy = find(use);
    if (!may_create)
        return copy && copy->is_filled ? copy : NULL;
    size_t size = sm_range_size(use->range);
    sm_pool *pool = &buffer->device->pool;
    sm_block *block;
    if (copy || !has_room(buffer, size) ||
        sm_pool_take(pool, SM_BLOCK_DEVICE, size, &block) != SEAM_OK)
        return copy;
    // Another thread may have been quicker.
    if ((copy = find(use)) || !(copy = calloc(1, sizeof *copy))) {
        sm_pool_give(pool, block, 0);
        return copy;
    }
    copy->span.range = use->range;
    copy->block = block;
    buffer->aligned.copies = sm_interval_insert(buffer->aligned.copies, &copy->span);
    buffer->aligned.count++;
    buffer->aligned.bytes += size;
    return copy;
}

seam_status sm_aligned_fill(seam_buffer *buffer, sm_aligned_copy *copy, sm_encoder *encoder)
{
    if (copy->is_filled)
        return SEAM_OK;
    if (encoder->list) {
        buffer->aligned.awaited += !copy->is_recorded;
        copy->is_recorded = true;
        return SEAM_OK;
    }
    size_t size = sm_range_size(copy->span.range);
    SM_TRY(sm_encode_copy(encoder, (sm_place){copy->block->memory, 0},
                          sm_buffer_place(buffer, copy->span.range.begin), size));
    if (sm_encoder_queues(encoder)) {
        copy->is_filled = true;
        buffer->aligned.awaited -= copy->is_recorded;
        buffer->device->totals[SEAM_STAT_BYTES_REALIGNED] += size;
    }
    return SEAM_OK;
}

typedef struct filling {
    seam_buffer *buffer;
    sm_encoder *encoder;
    seam_status status;
} filling;

static void fill_if_recorded(void *context, sm_interval *entry, sm_range common)
{
    filling *job = context;
    if (job->status == SEAM_OK && copy_at(entry)->is_recorded &&
        sm_range_size(common) == sm_range_size(entry->range))
        job->status = sm_aligned_fill(job->buffer, copy_at(entry), job->encoder);
}

seam_status sm_aligned_fill_recorded(const sm_use *use, sm_encoder *encoder)
{
    filling job = {use->buffer, encoder, SEAM_OK};
    if (use->buffer->aligned.awaited > 0)
        sm_interval_visit(use->buffer->aligned.copies, use->range, fill_if_recorded, &job);
    return job.status;
}

static void empty(void *context, sm_interval *entry, sm_range common)
{
    (void)common;
    sm_aligned_copy *copy = copy_at(entry);
    ((seam_buffer *)context)->aligned.awaited += copy->is_filled && copy->is_recorded;
    copy->is_filled = false;
}

void sm_aligned_empty(seam_buffer *buffer)
{
    sm_interval_visit(buffer->aligned.copies, sm_buffer_whole(buffer), empty, buffer);
}

void sm_aligned_release(seam_buffer *buffer, uint64_t busy)
{
    while (buffer->aligned.copies) {
        sm_aligned_copy *copy = copy_at(buffer->aligned.copies);
        buffer->aligned.copies = sm_interval_remove(buffer->aligned.copies, &copy->span);
        sm_pool_give(&buffer->device->pool, copy->block, busy);
        free(copy);
    }
}
