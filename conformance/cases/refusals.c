// A refused call has no effect: it queues, moves and takes nothing, and ends no host access.
#include "harness/support.h"

enum {
    LENGTH = 256 // words in the subject
};

// Each call names the subject properly, and has its mistake elsewhere.
static struct {
    seam_span subject, other, constant, foreign, lent, beyond;
    const seam_image *image;
    bool recording;
    statistics before[2];
} scene;

static void end_scope(void *scope)
{
    seam_native_end(scope);
}

static void set_scene(void)
{
    size_t size = LENGTH * WORD;
    memset(&scene, 0, sizeof scene);
    scene.other = seam_all(wrap(device, words(LENGTH, 1, 0), size, SEAM_MIRROR));
    scene.constant = seam_all(wrap(device, words(LENGTH, 1, 0), size, SEAM_MIRROR | SEAM_CONSTANT));
    scene.foreign = seam_all(alloc(second_device(), size, 0));
    scene.lent = seam_all(alloc(device, size, SEAM_DEVICE_ONLY));
    scene.beyond = seam_range(scene.other.buffer, WORD, size);
    add_kernel(device);
}

// With an empty pool, any scratch memory that a call takes shows.
static void take_statistics(void)
{
    OK(seam_device_trim(device));
    scene.before[0] = statistics_of(device);
    scene.before[1] = statistics_of(second_device());
}

static void check_untouched(void)
{
    check_no_effect(device, &scene.before[0]);
    check_no_effect(second_device(), &scene.before[1]);
}

#define FAILS(call, status) \
    (note("%.100s", #call), REFUSED(call, status, ""), check_untouched(), note("%s", ""))

static seam_span start_of(seam_span span, size_t size)
{
    return seam_range(span.buffer, span.offset, size);
}

// ---- The mistakes ------------------------------------------------------------------------------

typedef seam_status (*launcher)(seam_grid grid, const seam_arg *args, size_t count);

static seam_status directly(seam_grid grid, const seam_arg *args, size_t count)
{
    return seam_dispatch(add_kernel(device), grid, args, count);
}

static seam_status indirectly(seam_grid most, const seam_arg *args, size_t count)
{
    return seam_dispatch_indirect(add_kernel(device), start_of(scene.other, WORD), most, args,
                                  count);
}

static void bad_dispatches(launcher launch, seam_arg use)
{
    add_values values = {1, 1};
    seam_arg value = seam_value(&values, sizeof values), spare = seam_writes(scene.other);
    seam_arg ahead = seam_writes(seam_range(use.as.span.buffer, use.as.span.offset + WORD, WORD));
    seam_arg local = seam_local((size_t)seam_device_limit(device, SEAM_LIMIT_LOCAL_BYTES) + 1);
    seam_arg good[] = {use, spare, value, value};
    seam_grid one = seam_grid1(1);
#define WITH(...) launch(one, (seam_arg[]){__VA_ARGS__}, COUNT(((seam_arg[]){__VA_ARGS__})))
    FAILS(WITH(use, seam_writes(scene.beyond), value), SEAM_ERROR_OUT_OF_RANGE);
    FAILS(WITH(use, seam_writes(scene.constant), value), SEAM_ERROR_READ_ONLY);
    FAILS(WITH(use, seam_writes(scene.foreign), value), SEAM_ERROR_INVALID);
    FAILS(WITH(use, seam_writes(seam_all(NULL)), value), SEAM_ERROR_INVALID);
    FAILS(WITH(use, spare, (seam_arg){.kind = 77}), SEAM_ERROR_INVALID);
    FAILS(WITH(use, spare, value, local), SEAM_ERROR_LIMIT);
    if (!(current->flags & (SEAM_CONSTANT | SEAM_READ_ONLY)))
        FAILS(WITH(use, ahead, value), SEAM_ERROR_OVERLAP);
    if (!scene.recording)
        FAILS(WITH(use, seam_writes(scene.lent), value), SEAM_ERROR_BUSY);
    seam_grid tall = seam_grid2(1, past_the_grid(device, 1, 1));
    if (tall.y && launch == directly)
        FAILS(launch(tall, good, 3), SEAM_ERROR_LIMIT);
    if (!counts_parameters(device))
        return;
    FAILS(launch(one, good, 1), SEAM_ERROR_INVALID);
    FAILS(launch(one, good, 2), SEAM_ERROR_INVALID);
    FAILS(WITH(use, spare, seam_reads(scene.constant)), SEAM_ERROR_INVALID);
    FAILS(WITH(use, value, value), SEAM_ERROR_INVALID);
}

static void bad_counts(seam_span span)
{
    addition sum = adding(seam_reads(span), seam_writes(scene.constant), 1);
    seam_kernel *kernel = add_kernel(device);
#define COUNTED_BY(count) seam_dispatch_indirect(kernel, count, sum.grid, sum.args, 3)
    FAILS(COUNTED_BY(start_of(span, WORD)), SEAM_ERROR_READ_ONLY);
    sum.args[1] = seam_writes(scene.other);
    FAILS(COUNTED_BY(start_of(span, 5)), SEAM_ERROR_INVALID);
    FAILS(COUNTED_BY(start_of(scene.foreign, WORD)), SEAM_ERROR_INVALID);
    FAILS(COUNTED_BY(seam_range(scene.other.buffer, LENGTH * WORD, WORD)), SEAM_ERROR_OUT_OF_RANGE);
    FAILS(seam_sort(scene.constant, start_of(span, WORD)), SEAM_ERROR_READ_ONLY);
    FAILS(seam_sort(scene.beyond, start_of(span, WORD)), SEAM_ERROR_OUT_OF_RANGE);
}

static void bad_reads(seam_span span)
{
    seam_layout row = seam_planar(SEAM_ELEMENT_U32, span.size / WORD, 1, 1), floats = row;
    floats.element = SEAM_ELEMENT_FLOAT;
    FAILS(seam_copy(start_of(scene.constant, span.size), span), SEAM_ERROR_READ_ONLY);
    FAILS(seam_copy(start_of(scene.other, 3), span), SEAM_ERROR_INVALID);
    FAILS(seam_convert(scene.other, floats, span, row), SEAM_ERROR_UNSUPPORTED);
    FAILS(seam_convert(scene.constant, row, span, row), SEAM_ERROR_READ_ONLY);
    FAILS(seam_convert(start_of(scene.other, WORD), row, span, row), SEAM_ERROR_OUT_OF_RANGE);
    if (scene.recording)
        return;
    seam_binding bindings[2];
    seam_scope *scope;
    seam_arg uses[] = {seam_reads(span), seam_writes(scene.lent)};
    FAILS(seam_copy(start_of(scene.lent, span.size), span), SEAM_ERROR_BUSY);
    FAILS(seam_native_begin(device, uses, 2, bindings, &scope), SEAM_ERROR_BUSY);
    uses[1] = seam_writes(scene.constant);
    FAILS(seam_native_begin(device, uses, 2, bindings, &scope), SEAM_ERROR_READ_ONLY);
}

static void bad_writes(seam_span span)
{
    seam_span word = start_of(scene.other, WORD);
    seam_span shifted = seam_range(span.buffer, span.offset + WORD, 2 * WORD);
    seam_layout row = seam_planar(SEAM_ELEMENT_FLOAT, 2, 1, 1);
    FAILS(seam_fill(span, "thirteen long", 13), SEAM_ERROR_INVALID);
    FAILS(seam_copy(span, seam_range(word.buffer, LENGTH * WORD, span.size)),
          SEAM_ERROR_OUT_OF_RANGE);
    FAILS(seam_copy(start_of(span, 2 * WORD), shifted), SEAM_ERROR_OVERLAP);
    FAILS(seam_convert(span, row, shifted, row), SEAM_ERROR_OVERLAP);
    FAILS(seam_convert(span, row, scene.other, seam_planar(SEAM_ELEMENT_HALF, 3, 1, 1)),
          SEAM_ERROR_INVALID);
    FAILS(seam_sort(span, start_of(word, 3)), SEAM_ERROR_INVALID);
    FAILS(seam_sort_unique(span, start_of(scene.constant, WORD)), SEAM_ERROR_READ_ONLY);
    FAILS(seam_sort_unique(span, start_of(span, WORD)), SEAM_ERROR_OVERLAP);
    if (scene.recording)
        return;
    FAILS(seam_copy(span, start_of(scene.lent, span.size)), SEAM_ERROR_BUSY);
    FAILS(seam_sort(span, start_of(scene.lent, WORD)), SEAM_ERROR_BUSY);
}

static void bad_image_copies(seam_span span, bool writable)
{
    seam_layout texels = layout_of(scene.image), narrow = texels;
    seam_region all = seam_image_all(scene.image), outside = all;
    outside.x++;
    narrow.width--;
    FAILS(seam_copy_to_image(outside, span, texels), SEAM_ERROR_OUT_OF_RANGE);
    FAILS(seam_copy_to_image(all, span, narrow), SEAM_ERROR_INVALID);
    FAILS(seam_copy_to_image(all, start_of(span, WORD), texels), SEAM_ERROR_OUT_OF_RANGE);
    if (writable)
        FAILS(seam_copy_from_image(span, texels, outside), SEAM_ERROR_OUT_OF_RANGE);
}

static void bad_host_calls(seam_span span)
{
    seam_buffer *made;
    seam_span beyond = seam_range(span.buffer, WORD, LENGTH * WORD);
    if (!(current->flags & SEAM_DEVICE_ONLY))
        FAILS(seam_host_access(beyond, SEAM_ACCESS_READ, NULL), SEAM_ERROR_OUT_OF_RANGE);
    FAILS(seam_host_access(span, 77, NULL), SEAM_ERROR_INVALID);
    FAILS(seam_wait(device, UINT64_MAX / 2, SEAM_FOREVER), SEAM_ERROR_INVALID);
    if (current->wrapped)
        FAILS(seam_buffer_wrap(device, seam_buffer_data(span.buffer), WORD, SEAM_PIN, &made),
              SEAM_ERROR_OVERLAP);
}

// The second span is misaligned, so that work on it begins with a copy to scratch memory.
static void make_every_mistake(void)
{
    seam_binding binding;
    seam_scope *scope = NULL;
    seam_arg lent = seam_writes(scene.lent);
    if (!scene.recording) {
        OK(seam_native_begin(device, &lent, 1, &binding, &scope));
        defer(end_scope, scope);
    }
    take_statistics();
    bool writable = !(current->flags & (SEAM_CONSTANT | SEAM_READ_ONLY));
    const seam_span spans[] = {scene.subject, seam_range(scene.subject.buffer, 1, 100 * WORD)};
    for (const seam_span *span = spans; span < spans + COUNT(spans); span++) {
        bad_dispatches(directly, seam_reads(*span));
        bad_dispatches(indirectly, seam_reads(*span));
        bad_counts(*span);
        bad_reads(*span);
        if (scene.image)
            bad_image_copies(*span, writable);
        if (writable) {
            bad_dispatches(directly, seam_overwrites(*span));
            bad_dispatches(indirectly, seam_writes(*span));
            bad_writes(*span);
        }
    }
    if (!scope)
        return;
    bad_host_calls(scene.subject);
    forget(scope);
    OK(seam_native_end(scope));
}

// ---- The cases ---------------------------------------------------------------------------------

static void host_access_goes_on(void)
{
    void *data;
    set_scene();
    scene.subject = seam_all(make_words(LENGTH, 0, 1));
    OK(seam_host_access(scene.subject, SEAM_ACCESS_WRITE, &data));
    make_every_mistake();
    CHECK_WORDS(data, LENGTH, 0, 1);
    memcpy(data, words(LENGTH, 5, 2), LENGTH * WORD);
    CHECK_WORDS(device_view(scene.subject), LENGTH, 5, 2);
}

static void pending_results_come_home(void)
{
    set_scene();
    scene.subject = seam_all(make_words(LENGTH, 0, 1));
    add_to(scene.subject, 1);
    make_every_mistake();
    finish();
    CHECK_WORDS(peek(scene.subject), LENGTH, 1, 1);
    CHECK_WORDS(peek(scene.other), LENGTH, 1, 0);
}

// Work would take host access on the other device, and so wait for its results and download them.
static void other_device_is_left_alone(void)
{
    set_scene();
    scene.subject = seam_all(make_words(LENGTH, 0, 1));
    void *data = seam_buffer_data(scene.subject.buffer);
    add_to(seam_all(wrap(second_device(), data, LENGTH * WORD, SEAM_MIRROR)), 1);
    make_every_mistake();
    CHECK_WORDS(device_view(scene.subject), LENGTH, 1, 1);
}

static void image_copies(void)
{
    set_scene();
    scene.image = word_image(64);
    scene.subject = seam_all(make_words(LENGTH, 0, 1));
    make_every_mistake();
    OK(seam_copy_from_image(scene.other, layout_of(scene.image), seam_image_all(scene.image)));
    finish();
    CHECK_WORDS(peek(scene.other), 64, 0, 0);
}

// A replay that still named the refused calls' buffers would upload them, or miss them once gone.
static void recording_leaves_them_out(void)
{
    set_scene();
    scene.subject = seam_all(make_words(LENGTH, 0, 1));
    seam_span kept = seam_all(alloc(device, WORD, 0));
    seam_recording *recording = begin_recording();
    scene.recording = true;
    add_to(kept, 1);
    make_every_mistake();
    add_to(kept, 2);
    OK(seam_record_end(recording));
    release(scene.subject.buffer);
    release(scene.other.buffer);
    OK(seam_replay(recording));
    finish();
    CHECK_EQ(total(kept.buffer), 3);
}

// The usual clean-up after an error. Anything left in the queue then touches unmapped pages.
static void memory_may_go_at_once(void)
{
    set_scene();
    unsigned char *pages = guarded_pages(page);
    scene.subject = seam_all(wrap(device, pages + current->skew, LENGTH * WORD, current->flags));
    keep_busy(1);
    make_every_mistake();
    release(scene.subject.buffer);
    CHECK(protect_pages(pages, page, false));
    finish();
}

static void refused_replays(void)
{
    seam_binding binding;
    seam_scope *scope;
    set_scene();
    scene.subject = seam_all(make_words(LENGTH, 0, 1));
    seam_arg lent = seam_reads(scene.lent);
    seam_recording *recording = begin_recording();
    add_to(scene.subject, 1);
    add_to(scene.lent, 1);
    OK(seam_record_end(recording));
    OK(seam_native_begin(device, &lent, 1, &binding, &scope));
    defer(end_scope, scope);
    take_statistics();
    FAILS(seam_replay(recording), SEAM_ERROR_BUSY);
    forget(scope);
    OK(seam_native_end(scope));
    release(scene.lent.buffer);
    take_statistics();
    FAILS(seam_replay(recording), SEAM_ERROR_INVALID);
    finish();
    CHECK_WORDS(peek(scene.subject), LENGTH, 0, 1);
}

static void count_call(void *calls, seam_status status)
{
    (void)status;
    ++*(uint32_t *)calls;
}

static void refused_releases(void)
{
    seam_binding binding;
    seam_scope *scope;
    uint32_t *calls = words(1, 0, 0);
    seam_buffer *buffer = make_words(LENGTH, 0, 1);
    seam_arg use = seam_reads(seam_all(buffer));
    add_to(seam_all(buffer), 1);
    OK(seam_native_begin(device, &use, 1, &binding, &scope));
    defer(end_scope, scope);
    take_statistics();
    FAILS(seam_buffer_release(buffer), SEAM_ERROR_BUSY);
    FAILS(seam_buffer_release_async(buffer, count_call, calls), SEAM_ERROR_BUSY);
    forget(scope);
    OK(seam_native_end(scope));
    finish();
    CHECK_EQ(*calls, 0);
    CHECK_WORDS(peek(seam_all(buffer)), LENGTH, 1, 1);
}

static void refused_creations(void)
{
    seam_buffer *made;
    seam_image *image;
    const temp_file *file = make_file(pattern(page), page);
    uint64_t largest = seam_device_limit(device, SEAM_LIMIT_BUFFER_SIZE);
    seam_image_desc wide = {.format = SEAM_FORMAT_RGBA8, .width = (size_t)1 << 30, .height = 1};
    add_to(seam_all(make_words(LENGTH, 0, 1)), 1);
    take_statistics();
    size_t descriptors = count_descriptors();
    for (int i = 0; i < 16; i++) {
        FAILS(seam_buffer_load(device, file->path, 1, page, 0, &made), SEAM_ERROR_OUT_OF_RANGE);
        FAILS(seam_buffer_load_fd(device, file->fd, 0, page, SEAM_MIRROR | SEAM_IN_PLACE, &made),
              SEAM_ERROR_INVALID);
        FAILS(seam_buffer_load(device, file->path, 0, page, SEAM_DEVICE_ONLY, &made),
              SEAM_ERROR_INVALID);
        if (largest < SIZE_MAX)
            FAILS(seam_buffer_alloc(device, (size_t)largest + 1, 0, &made), SEAM_ERROR_LIMIT);
        CHECK(seam_image_create(device, &wide, &image) != SEAM_OK && !image);
        check_untouched();
    }
    CHECK_AT_MOST(count_descriptors(), descriptors + 8);
    CHECK_EQ(count_mappings(name_of(file)), 0);
}

static const test_case cases[] = {
    CASE(host_access_goes_on, HOSTED | EDITABLE),
    CASE(pending_results_come_home, WRITABLE),
    CASE(other_device_is_left_alone, WRAPPED | WRITABLE),
    CASE(image_copies, WRAPPED | MIRRORED | PLAIN),
    CASE(recording_leaves_them_out, ALLOCATED),
    CASE(memory_may_go_at_once, WRAPPED),
    CASE(refused_replays, WRITABLE),
    CASE(refused_releases, WRAPPED | WRITABLE),
    CASE(refused_creations, ONCE),
};
TOPIC(refusals, cases);
