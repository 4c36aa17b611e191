// Short programs that between them take every path by which the core allocates or calls a driver.
#include "steps.h"

#include <fnmatch.h>

// Enough to go by the upload lane, in several loads.
#define LARGE ((size_t)270 * 1024)

static void shared_memory(void)
{
    item *in = wrap(4096, 0), *out = alloc(4096, 0), *file = load(4096, 0);
    add(all(out), all(in), 1);
    add((words){in, 1, 1000}, (words){file, 3, 1000}, 2); // misaligned for most drivers
    fill((words){out, 100, 300}, 3);
    host_check(all(out));
    empty_scope(all(in));
    finish();
    host_write((words){in, 2000, 50});
    copy((words){in, 3000, 100}, (words){in, 1990, 100});
}

// The short upload of a copy that is refused must not land after the long one that follows it.
static void large_mirrors(void)
{
    item *in = wrap(LARGE, SEAM_MIRROR), *out = wrap(LARGE, SEAM_MIRROR);
    copy((words){out, 0, 256}, (words){in, 0, 256});
    host_write((words){in, 0, 256});
    copy(all(out), all(in));
    finish();
    host_check(all(out));
}

static void pinned_mirrors(void)
{
    item *in = wrap(LARGE, SEAM_MIRROR | SEAM_PIN), *out = alloc(LARGE, SEAM_MIRROR);
    copy(all(out), all(in));
    finish();
    host_check(all(out)); // its host side comes to exist only now
    fill((words){in, 5000, 80000}, 1);
}

static void scattered_ranges(void)
{
    item *sparse = alloc(8192, SEAM_MIRROR | SEAM_MANUAL);
    item *out = wrap(8192, SEAM_MIRROR | SEAM_MANUAL);
    for (size_t i = 0; i < 7; i++)
        host_write((words){sparse, i * 1000, 10});
    for (size_t i = 0; i < 6; i++)
        fill((words){out, 7100 + i * 100, 8}, 1);
    copy((words){out, 0, 7000}, (words){sparse, 0, 7000});
    host_check((words){out, 3000, 100});
}

static void tracked_pages(void)
{
    item *data = wrap(16384, SEAM_MIRROR | SEAM_TRACK), *out = alloc(16384, SEAM_MIRROR);
    fill((words){data, 1000, 5000}, 1);
    finish();
    host_write((words){data, 9000, 10});
    copy(all(out), all(data));
    host_check(all(out));
}

// A refused dispatch is not a constant buffer's first use, so the host may still write it.
static void misaligned_constants(void)
{
    item *out = alloc(1000, 0);
    for (int mirrored = 0; mirrored < 2; mirrored++) {
        words tensor = {wrap(1024, SEAM_CONSTANT | (mirrored ? SEAM_MIRROR : 0)), 3, 1000};
        if (!add(all(out), tensor, 1))
            host_write(tensor);
        add(all(out), tensor, 2);
        host_check(all(out));
    }
}

static void released_with_work_pending(void)
{
    item *kept = wrap(1024, SEAM_MIRROR), *early = wrap(1024, SEAM_MIRROR), *late = wrap(1024, 0);
    item *gone = alloc(1024, SEAM_DEVICE_ONLY);
    fill(all(gone), 1);
    copy(all(early), all(gone));
    release_later(gone);
    release_later(early);
    finish();
    fill(all(kept), 1);
    fill(all(late), 1);
    submit();
    release_later(late);
    close_handle();
}

static void two_devices(void)
{
    item *here = wrap(2048, SEAM_MIRROR), *there = wrap_on_cpu_too(here, SEAM_MIRROR | SEAM_MANUAL);
    fill((words){here, 0, 500}, 1);
    copy((words){there, 1000, 1000}, (words){there, 0, 1000});
    copy((words){here, 0, 100}, (words){here, 1450, 100});
    host_check(all(there));
}

// Five channels take two kernels, so a fault may strike between them.
static void conversions(void)
{
    item *in = wrap(1000, SEAM_MIRROR), *out = alloc(1000, 0);
    to_planes(all(out), all(in), 5);
    to_planes((words){in, 1, 300}, (words){out, 3, 300}, 3);
    host_check(all(out));
}

static void images(void)
{
    item *in = wrap(1024, SEAM_MIRROR), *out = wrap(2048, SEAM_MIRROR), *picture = image(1024);
    from_image((words){out, 1024, 1024}, picture, 0); // it is born zero
    to_image(picture, all(in), SEAM_LAYOUT_BGR);
    from_image((words){out, 0, 1024}, picture, 0);
    to_image(picture, (words){out, 0, 1024}, 0);
    from_image(all(in), picture, SEAM_LAYOUT_BGR);
}

static void image_over_a_buffer(void)
{
    item *in = wrap(1024, SEAM_MIRROR), *texels = alloc(1024, SEAM_MIRROR),
         *picture = image_over(texels);
    copy(all(texels), all(in));
    to_image(picture, all(in), SEAM_LAYOUT_BGR);
    host_check(all(texels));
    host_write(all(texels));
    from_image(all(in), picture, 0);
}

// The keys start at an odd word, so most drivers sort a copy of them.
static void sorting(void)
{
    item *keys = wrap(512, SEAM_MIRROR), *count = wrap(1, SEAM_MIRROR);
    fill((words){keys, 100, 200}, 8);
    set_word(all(count), 400);
    sort_unique((words){keys, 1, 500}, all(count));
}

static void indirect_grids(void)
{
    item *in = wrap(1024, SEAM_MIRROR), *out = wrap(1024, SEAM_MIRROR), *threads = alloc(1, 0);
    add_indirect(all(out), all(in), 1, all(threads)); // none
    set_word(all(threads), 300);
    add_indirect(all(out), all(in), 2, all(threads));
}

// Four launches in a row are enough for a chain, which the second replay must change.
static void replays(void)
{
    item *a = wrap(1024, SEAM_MIRROR), *b = alloc(1024, 0), *threads = wrap(1, SEAM_MIRROR);
    begin_recording();
    for (int i = 0; i < 2; i++) {
        add(all(b), all(a), 1);
        add(all(a), all(b), 1);
    }
    to_planes((words){b, 0, 300}, (words){a, 0, 300}, 3);
    fill((words){a, 1000, 24}, 1);
    add_indirect((words){a, 1, 500}, (words){b, 0, 500}, 1, all(threads));
    end_recording();
    replay(1);
    host_write((words){a, 600, 10});
    replay(2);
    release_recording(); // with its work pending
    host_check(all(b));
}

static const scenario scenarios[] = {
    {"buffers/shared_memory", shared_memory},
    {"buffers/large_mirrors", large_mirrors},
    {"buffers/pinned_mirrors", pinned_mirrors},
    {"buffers/scattered_ranges", scattered_ranges},
    {"buffers/tracked_pages", tracked_pages},
    {"buffers/misaligned_constants", misaligned_constants},
    {"buffers/released_with_work_pending", released_with_work_pending},
    {"buffers/two_devices", two_devices},
    {"passes/conversions", conversions},
    {"passes/images", images},
    {"passes/image_over_a_buffer", image_over_a_buffer},
    {"passes/sorting", sorting},
    {"passes/indirect_grids", indirect_grids},
    {"passes/replays", replays},
};

const char *scenario_pattern = "*";

const scenario *next_scenario(const scenario *last)
{
    for (size_t i = last ? (size_t)(last - scenarios) + 1 : 0; i < COUNT(scenarios); i++)
        if (fnmatch(scenario_pattern, scenarios[i].name, 0) == 0)
            return &scenarios[i];
    return NULL;
}
