// Keeps a lane's commands in order: one open encoder, and an event where Metal sees no hazard.
//
// Metal orders the dispatches of one compute encoder, and any two uses of one tracked buffer. It
// does not order untracked buffers, nor two no-copy buffers over the same page.
#include "backends/metal/batch.h"
#include "base/error.h"
#include "base/numbers.h"

void sm_metal_end_encoder(sm_metal_batch *batch)
{
    if (!batch->encoder)
        return;
    SM_GET(batch->encoder, end_encoding);
    SM_GET(batch->encoder, release);
    batch->encoder = NULL;
    batch->hazards.before_encoder = batch->hazards.count;
}

static bool share_bytes(const sm_memory *a, const sm_memory *b)
{
    uintptr_t a_begin = (uintptr_t)a->host, b_begin = (uintptr_t)b->host;
    return a_begin && b_begin && a_begin < b_begin + b->size && b_begin < a_begin + a->size;
}

// Two untracked buffers may be aliases in one heap.
static bool is_hidden_hazard(const sm_metal_memory *a, const sm_metal_memory *b)
{
    if (a->untracked && b->untracked)
        return true;
    return a->buffer != b->buffer && share_bytes(&a->base, &b->base);
}

static bool needs_barrier(const sm_metal_batch *batch, const sm_metal_memory *memory)
{
    const sm_metal_hazards *hazards = &batch->hazards;
    if (memory->untracked && hazards->unknown)
        return true;
    size_t unordered =
        batch->encoder_kind == SM_METAL_COMPUTE ? hazards->before_encoder : hazards->count;
    for (size_t i = 0; i < unordered; i++)
        if (is_hidden_hazard(hazards->used[i], memory))
            return true;
    return false;
}

static bool may_hide_hazards(const sm_metal_memory *memory)
{
    return memory->untracked || memory->may_alias;
}

// The memory of a batch that is still running has not been freed.
static bool races_with_lane(const sm_metal_batch *batch, const sm_metal_memory *memory)
{
    bool races = false;
    sm_mutex_lock(&batch->progress->lock);
    SM_LIST_EACH (link, &batch->progress->lanes[batch->lane].batches) {
        const sm_metal_batch *earlier = SM_CONTAINER(link, sm_metal_batch, link);
        if (earlier->has_ended)
            continue;
        races |= earlier->hazards.had_barrier;
        for (size_t i = 0; i < earlier->hazards.count && !races; i++)
            races = is_hidden_hazard(earlier->hazards.used[i], memory);
    }
    sm_mutex_unlock(&batch->progress->lock);
    return races;
}

static bool is_listed(const sm_metal_hazards *hazards, const sm_metal_memory *memory)
{
    for (size_t i = 0; i < hazards->count; i++)
        if (hazards->used[i] == memory)
            return true;
    return false;
}

static seam_status follow_lane_if_needed(sm_metal_batch *batch, const sm_metal_memory *memory)
{
    if (!batch->follows_lane && batch->lane != SM_METAL_EXTERNAL &&
        !is_listed(&batch->hazards, memory) && races_with_lane(batch, memory))
        return sm_metal_follow_lane(batch);
    return SEAM_OK;
}

static seam_status order_uses(sm_metal_batch *batch, const sm_metal_memory *const *memories,
                              size_t count)
{
    sm_metal_hazards *hazards = &batch->hazards;
    for (size_t i = 0; i < count; i++)
        if (may_hide_hazards(memories[i]))
            SM_TRY(follow_lane_if_needed(batch, memories[i]));
    bool barrier = hazards->count + count > SM_COUNT(hazards->used);
    for (size_t i = 0; i < count && !barrier; i++)
        barrier = may_hide_hazards(memories[i]) && needs_barrier(batch, memories[i]);
    if (barrier)
        SM_TRY(sm_metal_barrier(batch));
    for (size_t i = 0; i < count; i++)
        if (may_hide_hazards(memories[i]) && !is_listed(hazards, memories[i]))
            hazards->used[hazards->count++] = memories[i];
    return SEAM_OK;
}

seam_status sm_metal_encoder(sm_metal_batch *batch, sm_metal_encoder_kind kind,
                             const sm_metal_memory *const *memories, size_t count, id *out)
{
    for (size_t i = 0; i < count; i++)
        SM_TRY(sm_metal_batch_keep(batch, memories[i]->buffer));
    if (batch->encoder_kind != kind)
        sm_metal_end_encoder(batch);
    batch->encoder_kind = kind;
    SM_TRY(order_uses(batch, memories, count));
    if (!batch->encoder) {
        id encoder = kind == SM_METAL_BLIT ? SM_GET(batch->command_buffer, blit_encoder)
                                           : SM_GET(batch->command_buffer, compute_encoder);
        if (!encoder)
            return sm_fail(SEAM_ERROR_DRIVER, "Metal gave no command encoder.");
        batch->encoder = SM_GET(encoder, retain);
    }
    *out = batch->encoder;
    return SEAM_OK;
}
