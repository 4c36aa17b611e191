// A file changes under its buffer. Work sees the bytes that it had, or fails and names the file.
#include "harness/support.h"

#include <stdio.h>

// The file holds the words 1, 2, 3 ... at first.
static struct {
    temp_file *file;
    size_t size;
    seam_buffer *loaded;
    seam_span out;
} scene;

static const seam_flags placements[] = {0, SEAM_MIRROR};

static void write_file(size_t size)
{
    scene.size = size;
    scene.file = make_file(words(size / WORD, 1, 1), size);
    scene.out = seam_all(alloc(device, size, SEAM_DEVICE_ONLY));
}

static void load_file(seam_flags flags)
{
    keep(seam_buffer_load(device, scene.file->path, 0, SEAM_TO_END, flags, &scene.loaded),
         &scene.loaded);
}

static void load_old_file(size_t size, seam_flags flags)
{
    write_file(size);
    backdate(scene.file);
    load_file(flags);
}

// ---- Changes -----------------------------------------------------------------------------------

static void rewrite(void)
{
    CHECK(write_at(scene.file->fd, words(scene.size / WORD, 0, 0), scene.size, 0));
}

static void patch_the_end(void)
{
    CHECK(write_at(scene.file->fd, "\377", 1, scene.size - 1));
}

// Where Windows refuses, because the file is loaded, it gets the change that it allows.
static void cut_to(size_t size)
{
    if (resize_file(scene.file->fd, size))
        return;
    CHECK(ON_WINDOWS);
    patch_the_end();
}

static void cut_to_nothing(void)
{
    cut_to(0);
}

// The last page stays mapped, and reads as zero past the end.
static void cut_one_word(void)
{
    cut_to(scene.size - WORD);
}

static void save_over(void)
{
    cut_to_nothing();
    rewrite();
}

static void append(void)
{
    CHECK(write_at(scene.file->fd, "more", 4, scene.size));
}

static void replace(void)
{
    CHECK(replace_file(scene.file->path, make_file("another", 7)->path));
}

static void unlink_it(void)
{
    CHECK(remove_path(scene.file->path));
}

static void protect(void)
{
    CHECK(make_read_only(scene.file->path));
}

static const struct change {
    const char *name;
    void (*apply)(void);
    bool harmless; // the file that was loaded is as it was, so nothing may fail
    bool cuts;
} changes[] = {
    {"rewritten", rewrite, false, false},     {"patched", patch_the_end, false, false},
    {"emptied", cut_to_nothing, false, true}, {"cut by a word", cut_one_word, false, false},
    {"saved over", save_over, false, true},   {"appended to", append, false, false},
    {"replaced", replace, true, false},       {"removed", unlink_it, true, false},
    {"protected", protect, true, false},
};

// ---- Readers, which put the file's words in `out` ----------------------------------------------

static seam_recording *recorded;

static seam_status by_copy(void)
{
    return seam_copy(scene.out, seam_all(scene.loaded));
}

static seam_status by_kernel(void)
{
    return try_add(seam_reads(seam_all(scene.loaded)), seam_overwrites(scene.out),
                   scene.size / WORD, 0);
}

static seam_status by_replay(void)
{
    return seam_replay(recorded);
}

static seam_status by_host_access(void)
{
    void *data;
    seam_status status = seam_host_access(seam_all(scene.loaded), SEAM_ACCESS_READ, &data);
    if (status == SEAM_OK)
        poke(scene.out, memcpy(heap(scene.size), data, scene.size));
    return status;
}

static seam_status by_image(void)
{
    const seam_image *image = word_image(scene.size / WORD);
    seam_region all = seam_image_all(image);
    seam_status status = seam_copy_to_image(all, seam_all(scene.loaded), layout_of(image));
    return status ? status : seam_copy_from_image(scene.out, layout_of(image), all);
}

static void record_copy(void)
{
    recorded = begin_recording();
    OK(by_copy());
    OK(seam_record_end(recorded));
}

// After a refusal the device goes on working.
static void check_outcome(seam_status status, bool may_fail)
{
    if (status == SEAM_OK)
        status = seam_finish(device);
    if (status != SEAM_OK && may_fail) {
        check_status(SITE("reading the file"), status, SEAM_ERROR_FILE, name_of(scene.file));
        fill_words(scene.out, 9);
        finish();
        CHECK_WORDS(device_view(scene.out), scene.size / WORD, 9, 0);
        return;
    }
    OK(status);
    CHECK_WORDS(device_view(scene.out), scene.size / WORD, 1, 1);
}

// ---- The cases ---------------------------------------------------------------------------------

static size_t small_size(void)
{
    return 2 * page + KIB;
}

// Work has read none of the file, its first word, or all of it, before it changes.
static void read_after_each_change(seam_status (*reader)(void), size_t used)
{
    for (size_t i = 0; i < COUNT(changes) * COUNT(placements); i++) {
        const struct change *change = &changes[i / COUNT(placements)];
        note("%s, with flags 0x%x", change->name, (unsigned)placements[i % COUNT(placements)]);
        load_old_file(small_size(), placements[i % COUNT(placements)]);
        if (used)
            CHECK_WORDS(device_view(seam_range(scene.loaded, 0, used)), used / WORD, 1, 1);
        if (reader == by_replay)
            record_copy();
        change->apply();
        bool uploaded_whole = used == scene.size && reader != by_host_access &&
                              seam_buffer_placement(scene.loaded) == SEAM_PLACED_MIRRORED;
        check_outcome(reader(), !change->harmless && !uploaded_whole);
    }
}

static void before_a_copy(void)
{
    read_after_each_change(by_copy, 0);
}

static void after_a_part_was_used(void)
{
    read_after_each_change(by_copy, WORD);
}

static void after_all_was_used(void)
{
    read_after_each_change(by_copy, small_size());
}

static void before_a_kernel(void)
{
    read_after_each_change(by_kernel, 0);
}

static void before_a_replay(void)
{
    read_after_each_change(by_replay, 0);
}

static void before_an_image_copy(void)
{
    read_after_each_change(by_image, 0);
}

static void before_host_access(void)
{
    read_after_each_change(by_host_access, small_size());
}

static void before_a_scope_or_a_count(void)
{
    for (size_t i = 0; i < COUNT(placements); i++) {
        seam_binding binding;
        seam_scope *scope;
        load_old_file(small_size(), placements[i]);
        seam_arg use = seam_reads(seam_all(scene.loaded));
        seam_span count = seam_range(scene.loaded, 0, WORD);
        addition one = adding(seam_reads(scene.out), seam_writes(scene.out), 1);
        seam_kernel *kernel = add_kernel(device);
        const char *name = name_of(scene.file);
        cut_to_nothing();
        statistics before = statistics_of(device);
        REFUSED(seam_native_begin(device, &use, 1, &binding, &scope), SEAM_ERROR_FILE, name);
        REFUSED(seam_dispatch_indirect(kernel, count, one.grid, one.args, 3), SEAM_ERROR_FILE,
                name);
        REFUSED(seam_sort(scene.out, count), SEAM_ERROR_FILE, name);
        check_no_effect(device, &before);
    }
}

// A file's times move in ticks of some milliseconds, and all of this may fit in one.
static void just_after_it_was_saved(void)
{
    for (size_t i = 0; i < 3 * COUNT(placements); i++) {
        note("with flags 0x%x", (unsigned)placements[i % COUNT(placements)]);
        write_file(small_size());
        load_file(placements[i % COUNT(placements)]);
        rewrite();
        check_outcome(by_copy(), true);
    }
}

// Cutting a shared mapping that queued work reads is the caller's risk.
static void while_work_is_queued(void)
{
    for (size_t i = 0; i < COUNT(changes) * COUNT(placements); i++) {
        const struct change *change = &changes[i / COUNT(placements)];
        note("%s, with flags 0x%x", change->name, (unsigned)placements[i % COUNT(placements)]);
        load_old_file(small_size(), placements[i % COUNT(placements)]);
        if (change->cuts && seam_buffer_placement(scene.loaded) == SEAM_PLACED_SHARED)
            continue;
        keep_busy(0.5);
        OK(by_copy());
        change->apply();
        check_outcome(SEAM_OK, !change->harmless);
    }
}

// Whichever call hands over the result must say so, if the result has the file's new bytes.
static void while_queued_for(seam_status (*await)(seam_buffer *result))
{
    uint32_t *data = words(small_size() / WORD, 0, 0);
    load_old_file(small_size(), 0);
    seam_buffer *result = wrap(device, data, scene.size, 0);
    keep_busy(2);
    OK(seam_copy(seam_all(result), seam_all(scene.loaded)));
    rewrite();
    seam_status status = await(result);
    if (status != SEAM_OK)
        check_status(SITE("the wait"), status, SEAM_ERROR_FILE, name_of(scene.file));
    else
        CHECK_WORDS(data, scene.size / WORD, 1, 1);
}

static seam_status poll_for(seam_buffer *result)
{
    seam_ticket ticket;
    seam_status status;
    OK(seam_submit(seam_buffer_device(result), &ticket));
    while ((status = seam_wait(device, ticket, 0)) == SEAM_ERROR_TIMEOUT)
        rest();
    return status;
}

static seam_status access_result(seam_buffer *result)
{
    return seam_host_access(seam_all(result), SEAM_ACCESS_READ, NULL);
}

static seam_status release_result(seam_buffer *result)
{
    forget(result);
    return seam_buffer_release(result);
}

static seam_status release_file_and_finish(seam_buffer *result)
{
    seam_status status = release_result(scene.loaded);
    return status ? status : seam_finish(seam_buffer_device(result));
}

static void finish_on_the_second(size_t thread)
{
    if (thread == 1)
        seam_finish(device);
}

static seam_status finish_after_another_thread(seam_buffer *result)
{
    on_threads(2, finish_on_the_second);
    return seam_finish(seam_buffer_device(result));
}

static void ignore_status(void *user, seam_status status)
{
    (void)user;
    (void)status;
}

// Destructors release buffers, and have nobody to tell.
static seam_status finish_after_other_releases(seam_buffer *result)
{
    seam_buffer *others[] = {wrap(device, words(1, 0, 0), WORD, 0),
                             wrap(device, words(1, 0, 0), WORD, 0)};
    fill_words(seam_all(others[0]), 1);
    release_result(others[0]);
    forget(others[1]);
    OK(seam_buffer_release_async(others[1], ignore_status, NULL));
    return seam_finish(seam_buffer_device(result));
}

static void told_by_a_poll(void)
{
    while_queued_for(poll_for);
}

static void told_by_access_to_the_result(void)
{
    while_queued_for(access_result);
}

static void told_by_the_release_of_the_result(void)
{
    while_queued_for(release_result);
}

static void told_though_the_file_is_released(void)
{
    while_queued_for(release_file_and_finish);
}

static void told_though_another_thread_was(void)
{
    while_queued_for(finish_after_another_thread);
}

static void told_though_other_buffers_are_released(void)
{
    while_queued_for(finish_after_other_releases);
}

static void after_the_release(void)
{
    static seam_status (*const readers[])(void) = {by_copy, by_kernel, by_replay};
    static const seam_flags flags[] = {0, SEAM_MIRROR, SEAM_MIRROR | SEAM_PIN};
    for (size_t i = 0; i < 2 * COUNT(readers) * COUNT(flags); i++) {
        size_t reader = i / 2 % COUNT(readers), way = i / 2 / COUNT(readers);
        note("reader %zu, with flags 0x%x", reader, (unsigned)flags[way]);
        load_old_file(small_size(), flags[way]);
        record_copy();
        keep_busy(0.5);
        OK(readers[reader]());
        release(scene.loaded);
        if (i % 2)
            CHECK(resize_file(scene.file->fd, 0));
        else
            rewrite();
        check_outcome(SEAM_OK, false);
    }
}

static bool emptied;

static void empty_the_file(void *file, seam_status status)
{
    emptied = status == SEAM_OK && resize_file(((const temp_file *)file)->fd, 0);
}

static void in_the_callback_of_the_release(void)
{
    for (size_t i = 0; i < COUNT(placements); i++) {
        load_old_file(small_size(), placements[i]);
        keep_busy(0.5);
        OK(by_kernel());
        forget(scene.loaded);
        emptied = false;
        OK(seam_buffer_release_async(scene.loaded, empty_the_file, scene.file));
        check_outcome(SEAM_OK, false);
        CHECK(emptied);
    }
}

static unsigned delay; // rests before the other thread cuts the file

static void upload_or_cut(size_t thread)
{
    if (thread == 0) {
        check_outcome(by_copy(), true);
        return;
    }
    for (unsigned i = 0; i < delay; i++)
        rest();
    cut_to_nothing();
}

static void during_an_upload(void)
{
    for (delay = 0; delay < sized(6, 24, 24); delay += 2) {
        load_old_file(sized(4 * MIB, 8 * MIB, 8 * MIB), SEAM_MIRROR);
        on_threads(2, upload_or_cut);
        release(scene.out.buffer);
    }
}

// A driver that locks such pages for writing makes the system copy each of them.
static void copied_private_mapping_is_not_called_shared(void)
{
    size_t size = 16 * MIB;
    temp_file *file = make_file(pattern(page), page);
    CHECK(resize_file(file->fd, size));
    void *data = map_file(file->fd, size, MAPPED_PRIVATE);
    device_view(seam_all(make(page, NULL)));
    uint64_t before = process_bytes("RssAnon");
    seam_buffer *buffer = wrap(device, data, size, 0);
    CHECK_BYTES(device_view(seam_range(buffer, 0, page)), pattern(page), page);
    if (seam_buffer_placement(buffer) == SEAM_PLACED_SHARED)
        CHECK_AT_MOST(process_bytes("RssAnon"), before + size * 3 / 4);
}

static const test_case cases[] = {
    CASE(before_a_copy, ONCE),
    CASE(after_a_part_was_used, ONCE),
    CASE(after_all_was_used, ONCE),
    CASE(before_a_kernel, ONCE),
    CASE(before_a_replay, ONCE),
    CASE(before_an_image_copy, ONCE),
    CASE(before_host_access, ONCE),
    CASE(before_a_scope_or_a_count, ONCE),
    CASE(just_after_it_was_saved, ONCE),
    CASE(while_work_is_queued, ONCE),
    CASE(told_by_a_poll, ONCE),
    CASE(told_by_access_to_the_result, ONCE),
    CASE(told_by_the_release_of_the_result, ONCE),
    CASE(told_though_the_file_is_released, ONCE),
    CASE(told_though_another_thread_was, ONCE),
    CASE(told_though_other_buffers_are_released, ONCE),
    CASE(after_the_release, ONCE),
    CASE(in_the_callback_of_the_release, ONCE),
    CASE(during_an_upload, ONCE),
    CASE(copied_private_mapping_is_not_called_shared, ONCE),
};
TOPIC(changing_files, cases);
