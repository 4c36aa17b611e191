// The steps that queue work on buffers, or record it.
#include "fault_kernels.h"
#include "items.h"

#include <stdlib.h>
#include <string.h>

static seam_kernel *adder;

static struct {
    seam_recording *handle;
    bool open;
    effect effects[8];
    size_t count;
} recording;

// ---- Effects -----------------------------------------------------------------------------------

static void note_written(words span)
{
    item *owner = span.of->owner;
    size_t end = span.first + span.count;
    owner->work_from = span.first < owner->work_from ? span.first : owner->work_from;
    owner->work_to = end > owner->work_to ? end : owner->work_to;
}

// Work that cost the device may have been done in part.
static void take_effect(const effect *of, seam_status status)
{
    if (status != SEAM_OK && status != SEAM_ERROR_DEVICE_LOST)
        return;
    note_written(of->to);
    if (of->count.of)
        note_written(of->count);
    if (status == SEAM_OK && of->apply)
        of->apply(of);
}

bool queued(const effect *of, seam_status status)
{
    bool well = went(status);
    if (!recording.open) {
        take_effect(of, status);
    } else if (well) {
        assert_true(recording.count + 1 < COUNT(recording.effects));
        recording.effects[recording.count++] = *of;
    }
    return well;
}

// Where the device was lost, a buffer may never have been made.
static bool can_run(const effect *of)
{
    return of->to.of->buffer && (!of->from.of || of->from.of->buffer) &&
           (!of->count.of || of->count.of->buffer);
}

// ---- Kernels -----------------------------------------------------------------------------------

void release_kernel(void)
{
    seam_kernel_release(adder);
    adder = NULL;
}

static void apply_add(const effect *self)
{
    size_t group = fault_add_kernel.group[0];
    size_t threads = self->count.of ? (*wanted(self->count) + group - 1) / group * group : SIZE_MAX;
    for (size_t i = 0; i < self->to.count && i < threads; i++)
        wanted(self->to)[i] = wanted(self->from)[i] + self->values[1];
}

bool add_indirect(words to, words from, uint32_t amount, words threads)
{
    // A recording reads the values again, from the place where it will keep this effect.
    effect *work = &recording.effects[recording.count];
    *work = (effect){apply_add, to, from, threads, .values = {(uint32_t)to.count, amount}};
    if (!adder)
        INSIST(seam_kernel_create(run_device(), &fault_add_kernel, &adder));
    if (!adder || !can_run(work))
        return false;
    seam_arg args[] = {seam_reads(span_of(from)),
                       threads.of ? seam_writes(span_of(to)) : seam_overwrites(span_of(to)),
                       seam_variable(work->values, 2 * WORD)};
    seam_grid grid = seam_grid1(to.count);
    return queued(
        work, threads.of ? seam_dispatch_indirect(adder, span_of(threads), grid, args, COUNT(args))
                         : seam_dispatch(adder, grid, args, COUNT(args)));
}

bool add(words to, words from, uint32_t amount)
{
    return add_indirect(to, from, amount, (words){0});
}

// ---- The library's own work --------------------------------------------------------------------

static void apply_copy(const effect *self)
{
    size_t pixels = self->to.count / self->size;
    for (size_t i = 0; i < self->to.count; i++)
        wanted(self->to)[i] = wanted(self->from)[i % pixels * self->size + i / pixels];
}

void copy(words to, words from)
{
    effect work = {apply_copy, to, from, .size = 1};
    if (can_run(&work))
        queued(&work, seam_copy(span_of(to), span_of(from)));
}

void to_planes(words to, words from, size_t channels)
{
    effect work = {apply_copy, to, from, .size = channels};
    size_t width = to.count / channels;
    if (can_run(&work))
        queued(&work,
               seam_convert(span_of(to), seam_planar(SEAM_ELEMENT_U32, width, 1, channels),
                            span_of(from), seam_interleaved(SEAM_ELEMENT_U32, width, 1, channels)));
}

static void apply_fill(const effect *self)
{
    for (size_t i = 0; i < self->to.count; i++)
        wanted(self->to)[i] = self->values[i % self->size];
}

static void queue_fill(const effect *work)
{
    if (can_run(work))
        queued(work, seam_fill(span_of(work->to), work->values, work->size * WORD));
}

void fill(words span, size_t pattern_words)
{
    effect work = {apply_fill, span, .size = pattern_words};
    make_up(work.values, pattern_words);
    queue_fill(&work);
}

void set_word(words span, uint32_t value)
{
    queue_fill(&(effect){apply_fill, span, .values = {value}, .size = 1});
}

static int compare_words(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void apply_sort_unique(const effect *self)
{
    if (!self->count.of)
        abort();
    uint32_t *keys = wanted(self->to), *count = wanted(self->count), kept = 0;
    size_t counted = *count < self->to.count ? *count : self->to.count;
    qsort(keys, counted, WORD, compare_words);
    for (size_t i = 0; i < counted; i++)
        if (kept == 0 || keys[i] != keys[kept - 1])
            keys[kept++] = keys[i];
    for (size_t i = kept; i < counted; i++)
        keys[i] = UNSPECIFIED;
    *count = kept;
}

void sort_unique(words keys, words count)
{
    effect work = {apply_sort_unique, keys, .count = count};
    if (can_run(&work))
        queued(&work, seam_sort_unique(span_of(keys), span_of(count)));
}

void empty_scope(words span)
{
    effect work = {.to = span};
    if (!can_run(&work))
        return;
    seam_arg use = seam_writes(span_of(span));
    seam_binding binding;
    seam_scope *scope;
    if (!queued(&work, seam_native_begin(run_device(), &use, 1, &binding, &scope)))
        return;
    REQUIRE(scope, "%s", "seam_native_begin succeeded, and gave no scope");
    went(seam_native_end(scope));
}

// ---- Recordings --------------------------------------------------------------------------------

void begin_recording(void)
{
    INSIST(seam_record_begin(run_device(), &recording.handle));
    recording.open = recording.handle != NULL;
}

// A recording that lost track of its ranges can never end well.
void end_recording(void)
{
    recording.open = false;
    for (int tries = 0; recording.handle && !went(seam_record_end(recording.handle));)
        if (++tries == 2)
            release_recording();
}

void replay(uint32_t amount)
{
    if (!recording.handle)
        return;
    effect *end = recording.effects + recording.count;
    for (effect *each = recording.effects; each < end; each++)
        if (each->apply == apply_add)
            each->values[1] = amount;
    seam_status status = seam_replay(recording.handle);
    went(status);
    for (const effect *each = recording.effects; each < end; each++)
        take_effect(each, status);
}

void release_recording(void)
{
    seam_recording_release(recording.handle);
    fault_end_famine();
    memset(&recording, 0, sizeof recording);
}
