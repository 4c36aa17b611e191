// Copies and fills on the device.
#include "memory/small_copies.h"
#include "work/access.h"
#include "work/cross_copy.h"
#include "work/queue.h"
#include "work/recording.h"
#include "work/scope.h"

#include <string.h>

static sm_place place_of(const sm_use *use)
{
    return sm_buffer_place(use->buffer, use->range.begin);
}

static seam_status encode_copy(sm_work *work, sm_encoder *encoder)
{
    return sm_encode_copy(encoder, place_of(&work->uses[0]), place_of(&work->uses[1]),
                          sm_range_size(work->uses[0].range));
}

static bool is_put_off(seam_span to, seam_span from)
{
    seam_device *device = to.buffer->device;
    if (from.buffer->origin != SM_ORIGIN_WRAPPED ||
        from.buffer->placement.mechanism != SM_BY_MIRROR)
        return false;
    sm_device_lock(device);
    bool taken = !sm_recording_current(device) && !sm_scope_current_external(device) &&
                 sm_small_copies_add(to, from);
    sm_device_unlock(device);
    return taken;
}

seam_status seam_copy(seam_span to, seam_span from)
{
    SM_TRY(sm_span_check(to, "seam_copy's destination"));
    SM_TRY(sm_span_check(from, "seam_copy's source"));
    bool crosses = from.buffer->device != to.buffer->device;
    sm_use uses[2];
    sm_work work;
    sm_work_init(&work, to.buffer->device, __func__, uses, encode_copy);
    work.recordable = true;
    SM_TRY(sm_work_add(&work, "seam_copy's destination", SEAM_ARG_OVERWRITES, to));
    if (!crosses)
        SM_TRY(sm_work_add(&work, "seam_copy's source", SEAM_ARG_READS, from));
    if (to.size != from.size)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_copy: the destination has %zu bytes and the "
                       "source %zu. Make them equal with seam_range.",
                       to.size, from.size);
    if (crosses)
        return to.size > 0 ? sm_cross_copy(to, from) : SEAM_OK;
    // Fewer than two uses are empty spans, or a span copied onto itself.
    return work.count < 2 || is_put_off(to, from) ? SEAM_OK : sm_work_queue(&work);
}

// ---- Fills -------------------------------------------------------------------------------------

// What the driver cannot fill is seeded with this much of the pattern, and then doubled.
#define SEED_BYTES (64 * SM_KIB)

typedef struct fill {
    sm_work work;
    uint32_t word;
} fill;

static seam_status encode_word_fill(sm_work *work, sm_encoder *encoder)
{
    const sm_use *use = &work->uses[0];
    return sm_encode_fill(encoder, place_of(use), sm_range_size(use->range),
                          SM_CONTAINER(work, fill, work)->word);
}

// Whether the driver's own fill can do it, and with which word.
static bool as_word(const sm_use *use, const unsigned char *pattern, size_t size, uint32_t *word)
{
    sm_place place = place_of(use);
    if (place.memory->kernels_only || !sm_is_aligned(place.offset | sm_range_size(use->range), 4))
        return false;
    unsigned char bytes[4];
    for (size_t i = 0; i < 4; i++)
        bytes[i] = pattern[i % size];
    for (size_t i = 0; i < 4 * size; i++)
        if (pattern[i % size] != bytes[i % 4])
            return false;
    memcpy(word, bytes, 4);
    return use->buffer->device->driver->facts.fills_words || memcmp(bytes, bytes + 1, 3) == 0;
}

static seam_status encode_seeded_fill(sm_work *work, sm_encoder *encoder)
{
    sm_place start = place_of(&work->uses[0]);
    size_t size = sm_range_size(work->uses[0].range);
    size_t done = sm_range_size(work->uses[1].range);
    SM_TRY(sm_encode_copy(encoder, start, place_of(&work->uses[1]), done));
    encoder->has_written = true;
    while (done < size) {
        size_t step = SM_MIN(done, size - done);
        SM_TRY(sm_encode_copy(encoder, (sm_place){start.memory, start.offset + done}, start, step));
        done += step;
    }
    return SEAM_OK;
}

static seam_status fill_from_seed(sm_work *work, const unsigned char *pattern, size_t pattern_size)
{
    // A count of patterns that is a multiple of 4 keeps an aligned fill's copies aligned.
    size_t wanted = sm_round_up(sm_divide_up(SEED_BYTES, pattern_size), 4) * pattern_size;
    size_t size = SM_MIN(wanted, sm_range_size(work->uses[0].range));
    seam_buffer *seed;
    SM_TRY(seam_buffer_alloc(work->device, size, SEAM_MANUAL, &seed));
    seam_buffer_set_label(seed, "(the pattern of a fill)");
    unsigned char *data;
    seam_status status = sm_access_quietly(seam_all(seed), SEAM_ACCESS_WRITE, &data);
    if (status == SEAM_OK) {
        for (size_t done = 0; done < size; done += pattern_size)
            memcpy(data + done, pattern, pattern_size);
        work->uses[work->count++] = (sm_use){seed, {0, size}, .reads = true};
        work->encode = encode_seeded_fill;
        status = sm_work_queue(work);
    }
    sm_failure failure = {0};
    sm_failure_keep(&failure, status);
    sm_release_after_work(seed);
    return sm_failure_raise(&failure);
}

seam_status seam_fill(seam_span span, const void *pattern, size_t pattern_size)
{
    SM_TRY(sm_span_check(span, "seam_fill"));
    if (!pattern || pattern_size == 0)
        return sm_fail(SEAM_ERROR_INVALID, "seam_fill: the pattern is %s.",
                       pattern ? "empty" : "NULL");
    if (span.size % pattern_size != 0)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_fill: %zu bytes is no multiple of the pattern's "
                       "%zu. Fill a whole number of patterns.",
                       span.size, pattern_size);
    sm_use uses[2];
    fill job;
    sm_work_init(&job.work, span.buffer->device, __func__, uses, encode_word_fill);
    job.work.recordable = true;
    SM_TRY(sm_work_add(&job.work, "seam_fill", SEAM_ARG_OVERWRITES, span));
    if (span.size == 0)
        return SEAM_OK;
    if (as_word(&uses[0], pattern, pattern_size, &job.word))
        return sm_work_queue(&job.work);
    return fill_from_seed(&job.work, pattern, pattern_size);
}
