// Local memory, and buffers that a kernel reaches through their addresses.
#include "conformance_kernels.h"
#include "harness/arrays.h"

static void reverse_on_cpu(const seam_cpu_range *range, void *const *args)
{
    uint32_t *data = args[0], *room = args[1];
    for (size_t first = range->begin[0]; first < range->end[0]; first += 64) {
        memcpy(room, data + first, 64 * sizeof *room);
        for (size_t i = 0; i < 64; i++)
            data[first + i] = room[63 - i];
    }
}

static void local_memory_belongs_to_each_group(void)
{
    seam_kernel_desc desc = conformance_reverse_kernel;
    desc.cpu = reverse_on_cpu;
    seam_kernel *kernel = new_kernel(&desc);
    array data = new_ramp(2048, 0, 0);
    seam_arg args[] = {seam_writes(data.all), seam_local(256), seam_local(0)};
    seam_grid grid = seam_grid1(2048);
    REFUSED(seam_dispatch(kernel, grid, args, 3), SEAM_ERROR_INVALID, "at least one byte");
    OK(seam_dispatch(kernel, grid, args, 2));
    args[1] = seam_local(seam_device_limit(device, SEAM_LIMIT_LOCAL_BYTES) + 1);
    REFUSED(seam_dispatch(kernel, grid, args, 2), SEAM_ERROR_LIMIT, "local memory");
    seam_binding bindings[2];
    seam_scope *scope;
    REFUSED(seam_native_begin(device, args, 2, bindings, &scope), SEAM_ERROR_INVALID, "dispatch");
    OK(seam_finish(device));
    for (size_t first = 0; first < 2048; first += 64)
        CHECK_WORDS(data.at + first, 64, (uint32_t)first + 63, UINT32_MAX);
}

static void follow_with(seam_flags flags)
{
    array to = new_ramp(256, flags, 0), from = new_ramp(257, flags, 1000), pair = new_array(4, 0);
    seam_span tail = seam_range(from.buffer, 4, 1024);
    uint64_t addresses[2], again;
    seam_arg args[] = {seam_reached(seam_writes(to.all)), seam_reads(pair.all),
                       seam_reached(seam_reads(tail))};
    if (seam_span_address(to.all, &addresses[0]) != SEAM_OK) {
        CHECK(!runs_on("cpu") && !runs_on("cuda"));
        REFUSED(seam_span_address(to.all, &again), SEAM_ERROR_UNSUPPORTED, "no address");
        REFUSED(seam_dispatch(new_kernel(&conformance_census_kernel), seam_grid1(1),
                              (seam_arg[]){args[0], seam_writes(pair.all)}, 2),
                SEAM_ERROR_UNSUPPORTED, "no address");
        skip_case("the device has no addresses for this memory, and says so");
    }
    OK(seam_span_address(tail, &addresses[1]));
    memcpy(pair.at, addresses, sizeof addresses);
    seam_kernel *kernel = new_kernel(&conformance_follow_kernel);
    OK(seam_dispatch(kernel, seam_grid1(256), args, 3));
    OK(seam_finish(device));
    CHECK_WORDS(to.at, 256, 1001, 2);
    OK(seam_span_address(to.all, &again));
    CHECK_EQ(again, addresses[0]);

    // The host's edit is sent, and queued work keeps a released buffer from being reused.
    for (size_t i = 0; i < 257; i++)
        from.at[i] = 5;
    OK(seam_dispatch(kernel, seam_grid1(256), args, 3));
    release(from.buffer);
    OK(seam_fill(new_array(257, flags).all, "\xff", 1));
    OK(seam_finish(device));
    CHECK_WORDS(to.at, 256, 1006, 2);
}

static void a_struct_holds_arrays(void)
{
    follow_with(0);
}

static void a_struct_holds_mirrored_arrays(void)
{
    follow_with(SEAM_MIRROR);
}

static const test_case cases[] = {
    CASE(local_memory_belongs_to_each_group, ONCE),
    CASE(a_struct_holds_arrays, ONCE),
    CASE(a_struct_holds_mirrored_arrays, ONCE),
};
TOPIC(kernel_memory, cases);
