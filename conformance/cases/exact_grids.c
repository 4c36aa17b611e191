// With no group, a kernel that checks no bounds runs exactly the threads that were asked for.
#include "harness/arrays.h"

#define ROOM 1200 // words

// `count` adds to its thread's word. `tiled` and `given` do so too, and have local memory.
static const char opencl[] =
    "size_t place(void) { return (get_global_id(2) * get_global_size(1) + get_global_id(1)) *\n"
    "                            get_global_size(0) + get_global_id(0); }\n"
    "kernel void count(global uint *out) { out[place()] += 1; }\n"
    "kernel void tiled(global uint *out) {\n"
    "    local uint tile[64]; tile[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    out[place()] += tile[63 - get_local_id(0)]; }\n"
    "kernel void given(global uint *out, local uint *tile) {\n"
    "    tile[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    out[place()] += tile[63 - get_local_id(0)]; }\n";

#define POSITIONS                                                                      \
    "uint3 at [[thread_position_in_grid]], uint3 size [[threads_per_grid]], uint own " \
    "[[thread_index_in_threadgroup]]"
#define PLACE "(at.z * size.y + at.y) * size.x + at.x"
#define EXCHANGE                                                                 \
    "tile[own] = 1; threadgroup_barrier(mem_flags::mem_threadgroup); out[" PLACE \
    "] += tile[63 - own];"

static const char metal[] = MSL
    "kernel void count(device uint *out, " POSITIONS ") { out[" PLACE "] += 1; }\n"
    "kernel void tiled(device uint *out, " POSITIONS ") { threadgroup uint tile[64]; " EXCHANGE
    " }\n"
    "kernel void given(device uint *out, threadgroup uint *tile, " POSITIONS ") { " EXCHANGE " }\n";

static void count_on_cpu(const seam_cpu_range *range, void *const *args)
{
    for (size_t z = range->begin[2]; z < range->end[2]; z++)
        for (size_t y = range->begin[1]; y < range->end[1]; y++)
            for (size_t x = range->begin[0]; x < range->end[0]; x++)
                ((uint32_t *)args[0])[(z * range->grid[1] + y) * range->grid[0] + x]++;
}

static seam_kernel *build(const char *entry, uint32_t group)
{
    return new_kernel_or_skip(&(seam_kernel_desc){
        .entry = entry, .group = {group}, .opencl = opencl, .metal = metal, .cpu = count_on_cpu});
}

static void check_counts(array out, size_t threads, uint32_t times)
{
    finish();
    CHECK_WORDS(out.at, threads, times, 0);
    CHECK_WORDS(out.at + threads, ROOM - threads, 0, 0);
}

static void no_more_threads_run(void)
{
    static const seam_grid grids[] = {{1000, 1, 1}, {1, 1, 1}, {128, 3, 1}, {67, 5, 3}};
    seam_kernel *count = build("count", 0);
    CHECK(seam_kernel_describe(count).exact);
    for (size_t i = 0; i < COUNT(grids); i++) {
        note("%zu x %zu x %zu", grids[i].x, grids[i].y, grids[i].z);
        array out = new_array(ROOM, 0);
        seam_arg arg = seam_writes(out.all);
        OK(seam_dispatch(count, grids[i], &arg, 1));
        seam_recording *recording = begin_recording();
        OK(seam_dispatch(count, grids[i], &arg, 1));
        OK(seam_record_end(recording));
        OK(seam_replay(recording));
        check_counts(out, grids[i].x * grids[i].y * grids[i].z, 2);
    }
}

static void the_memory_after_a_buffer_is_left_alone(void)
{
    uint32_t *host = (uint32_t *)(void *)guarded_pages(ROOM * WORD);
    seam_arg arg = seam_writes(seam_all(wrap(device, host, 1000 * WORD, 0)));
    OK(seam_dispatch(build("count", 0), seam_grid1(1000), &arg, 1));
    check_counts((array){.at = host}, 1000, 1);
}

static void an_indirect_grid_is_exact_but_on_metal(void)
{
    array out = new_array(ROOM, 0), threads = new_ramp(1, 0, 1000);
    OK(seam_dispatch_indirect(build("count", 0), threads.all, seam_grid1(1100),
                              (seam_arg[]){seam_writes(out.all)}, 1));
    check_counts(out, runs_on("metal") ? 1024 : 1000, 1);
}

static void a_group_or_local_memory_keeps_whole_groups(void)
{
    array out = new_array(ROOM, 0);
    seam_arg args[] = {seam_writes(out.all), seam_local(64 * WORD)};
    seam_kernel *grouped = build("count", 64), *tiled = build("tiled", runs_on("cpu") ? 64 : 0);
    CHECK(!seam_kernel_describe(grouped).exact && !seam_kernel_describe(tiled).exact);
    OK(seam_dispatch(grouped, seam_grid1(1000), args, 1));
    OK(seam_dispatch(tiled, seam_grid1(1000), args, 1));
    OK(seam_dispatch(build("given", 0), seam_grid1(1000), args, 2));
    check_counts(out, 1024, 3);
}

static const test_case cases[] = {
    CASE(no_more_threads_run, ONCE),
    CASE(the_memory_after_a_buffer_is_left_alone, ONCE),
    CASE(an_indirect_grid_is_exact_but_on_metal, ONCE),
    CASE(a_group_or_local_memory_keeps_whole_groups, ONCE),
};
TOPIC(exact_grids, cases);
