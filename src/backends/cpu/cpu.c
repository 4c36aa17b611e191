// The CPU device: threads and C kernels, with nothing to install. It shares any memory, and its
// device memory is really separate from the host's.
#include "backends/cpu/image.h"
#include "backends/cpu/timers.h"
#include "base/error.h"
#include "base/numbers.h"
#include "os/pages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MEMORY_ALIGNMENT 256

extern const sm_backend sm_cpu_backend;

typedef struct cpu_driver {
    sm_driver base;
    sm_cpu_lane lanes[SM_LANE_COUNT];
    sm_thread_pool thread_pool;
    size_t threads;
} cpu_driver;

typedef struct cpu_memory {
    sm_cpu_memory base;
    bool owned;
} cpu_memory;

static sm_cpu_lane *lane_of(sm_driver *driver, sm_lane lane)
{
    return &((cpu_driver *)driver)->lanes[lane];
}

sm_cpu_lane *sm_cpu_work_lane(sm_driver *driver)
{
    return lane_of(driver, SM_LANE_WORK);
}

// ---- The device --------------------------------------------------------------------------------

static seam_status list_devices(sm_listing *devices, size_t capacity, size_t *count)
{
    *count = SM_MIN(capacity, 1);
    if (capacity > 0) {
        devices->kind = SEAM_DEVICE_KIND_SOFTWARE;
        snprintf(devices->name, sizeof devices->name, "CPU");
    }
    return SEAM_OK;
}

static seam_status open_device(size_t index, sm_driver **out)
{
    (void)index;
    cpu_driver *driver = malloc(sizeof *driver);
    if (!driver)
        return sm_fail_memory("a device");
    uint64_t memory = sm_physical_memory();
    size_t largest = (size_t)SM_MIN(memory, PTRDIFF_MAX);
    driver->base.api = &sm_cpu_backend;
    driver->base.facts = (sm_facts){
        .name = "CPU",
        .kind = SEAM_DEVICE_KIND_SOFTWARE,
        .sharing = {.unified = true,
                    .import = SM_IMPORT_EXACT,
                    .address_multiple = 1,
                    .size_multiple = 1,
                    .imports_read_only = true},
        .memory_bytes = memory,
        .max_buffer = largest,
        .max_binding = largest,
        .binding_alignment = 1,
        .max_arguments = SM_MAX_ARGUMENTS,
        .max_value_bytes = 4096,
        .max_local_bytes = SM_CPU_LOCAL_BYTES,
        .max_group_threads = 1024,
        .max_group = {1024, 1024, 1024},
        .max_groups = {INT32_MAX, INT32_MAX, INT32_MAX},
        .subgroup_size = 1,
        .compute_units = sm_usable_cores(),
        .has_double = true,
        .copy_alignment = 1,
        .fills_words = true,
        .pins = true,
        .kernels_read_pinned = true,
        .lanes_share_memory = true,
        .launches_indirect = true,
        .launches_exact = true,
        .launches_exact_indirect = true,
        .has_copy_lanes = true,
        .handle_kinds = 1 << SM_HANDLE_DMABUF,
        .scopes_run_on_host = true,
        .has_no_compiler = true,
    };
    for (int lane = 0; lane < SM_LANE_COUNT; lane++)
        sm_cpu_lane_init(&driver->lanes[lane]);
    sm_thread_pool_init(&driver->thread_pool);
    driver->threads = driver->base.facts.compute_units;
    *out = &driver->base;
    return SEAM_OK;
}

static void close_device(sm_driver *base)
{
    cpu_driver *driver = (cpu_driver *)base;
    for (int lane = 0; lane < SM_LANE_COUNT; lane++)
        sm_cpu_lane_destroy(&driver->lanes[lane]);
    sm_thread_pool_destroy(&driver->thread_pool);
    free(driver);
}

// ---- Memory and programs -----------------------------------------------------------------------

static seam_status memory_import(sm_driver *driver, sm_memory_kind kind, void *data, size_t size,
                                 bool read_only, sm_memory **out)
{
    (void)driver;
    (void)read_only;
    cpu_memory *memory = malloc(sizeof *memory);
    if (!memory)
        return sm_fail_memory("a buffer's records");
    sm_memory base = {.kind = kind, .size = size, .host = kind == SM_MEMORY_DEVICE ? NULL : data};
    *memory = (cpu_memory){{base, data}, false};
    *out = &memory->base.base;
    return SEAM_OK;
}

// The mapping is the dma-buf itself, as far as the CPU is concerned.
static seam_status memory_import_handle(sm_driver *driver, const sm_handle *handle, void *data,
                                        size_t size, bool read_only, sm_memory **out)
{
    (void)handle;
    return memory_import(driver, SM_MEMORY_SHARED, data, size, read_only, out);
}

static seam_status memory_alloc(sm_driver *driver, sm_memory_kind kind, size_t size,
                                sm_memory **out)
{
    void *bytes = sm_aligned_alloc(size, MEMORY_ALIGNMENT);
    if (!bytes)
        return sm_fail(SEAM_ERROR_NO_MEMORY, "no host memory is left for %zu bytes.", size);
    seam_status status = memory_import(driver, kind, bytes, size, false, out);
    if (status == SEAM_OK)
        ((cpu_memory *)*out)->owned = true;
    else
        sm_aligned_free(bytes);
    return status;
}

static void memory_free(sm_driver *driver, sm_memory *base)
{
    (void)driver;
    cpu_memory *memory = (cpu_memory *)base;
    if (memory->owned)
        sm_aligned_free(memory->base.bytes);
    free(memory);
}

static void memory_binding(sm_driver *driver, sm_place place, seam_binding *out)
{
    (void)driver;
    out->offset = place.offset;
    out->address = (uintptr_t)sm_cpu_address(place);
}

static seam_status program_create(sm_driver *driver, sm_module *module,
                                  const seam_kernel_desc *desc, sm_program **out)
{
    (void)module;
    if (!desc->cpu)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "kernel \"%s\" has no code for the CPU device. Set "
                       ".cpu, or open another device.",
                       desc->entry);
    sm_cpu_program *program = malloc(sizeof *program);
    if (!program)
        return sm_fail_memory("a kernel");
    *program = (sm_cpu_program){{.max_threads = driver->facts.max_group_threads}, desc->cpu};
    *out = &program->base;
    return SEAM_OK;
}

static void program_free(sm_driver *driver, sm_program *program)
{
    (void)driver;
    free(program);
}

// ---- Commands ----------------------------------------------------------------------------------

typedef struct plain_command {
    sm_cpu_command base;
    unsigned char *to;
    const unsigned char *from;
    size_t size;
    uint32_t word;
    sm_driver *driver;
    sm_fence *fence;
} plain_command;

static seam_status push(sm_driver *driver, sm_lane lane, plain_command contents)
{
    plain_command *command = malloc(sizeof *command);
    if (!command)
        return sm_fail_memory("a command");
    *command = contents;
    return sm_cpu_lane_push(lane_of(driver, lane), &command->base);
}

static seam_status launch(sm_driver *base, const sm_launch *launch)
{
    cpu_driver *driver = (cpu_driver *)base;
    sm_cpu_command *command = sm_cpu_launch_command(launch, &driver->thread_pool, driver->threads);
    if (!command)
        return sm_fail_memory("a command");
    return sm_cpu_lane_push(&driver->lanes[SM_LANE_WORK], command);
}

static void run_copy(sm_cpu_command *base)
{
    const plain_command *command = (plain_command *)base;
    memcpy(command->to, command->from, command->size);
}

static seam_status copy(sm_driver *driver, sm_lane lane, sm_place to, sm_place from, size_t size)
{
    return push(driver, lane,
                (plain_command){.base.run = run_copy,
                                .to = sm_cpu_address(to),
                                .from = sm_cpu_address(from),
                                .size = size});
}

static void run_fill(sm_cpu_command *base)
{
    const plain_command *command = (plain_command *)base;
    memcpy(command->to, &command->word, sizeof command->word);
    // The part that is copied from stays small enough for the cache.
    for (size_t done = sizeof command->word, step; done < command->size; done += step) {
        step = SM_MIN(SM_MIN(done, 16 * SM_KIB), command->size - done);
        memcpy(command->to + done, command->to, step);
    }
}

static seam_status fill(sm_driver *driver, sm_place to, size_t size, uint32_t word)
{
    return push(driver, SM_LANE_WORK,
                (plain_command){
                    .base.run = run_fill, .to = sm_cpu_address(to), .size = size, .word = word});
}

// A fence is a number, so that making one cannot fail: a count of commands, and its lane.
static seam_status signal_lane(sm_driver *driver, sm_lane lane, sm_fence **out)
{
    *out = (sm_fence *)(sm_cpu_lane_start(lane_of(driver, lane)) + lane + 1);
    return SEAM_OK;
}

static seam_status fence_wait(sm_driver *driver, sm_fence *fence, uint64_t deadline)
{
    uintptr_t tag = (uintptr_t)fence % SM_CPU_STEP;
    bool done =
        sm_cpu_lane_wait(lane_of(driver, (sm_lane)(tag - 1)), (uintptr_t)fence - tag, deadline);
    return done ? SEAM_OK : SEAM_ERROR_TIMEOUT;
}

static void run_await(sm_cpu_command *base)
{
    const plain_command *command = (plain_command *)base;
    fence_wait(command->driver, command->fence, SEAM_FOREVER);
}

static seam_status await(sm_driver *driver, sm_lane lane, sm_fence *fence)
{
    return push(driver, lane,
                (plain_command){.base.run = run_await, .driver = driver, .fence = fence});
}

static void fence_free(sm_driver *driver, sm_fence *fence)
{
    (void)driver, (void)fence;
}

static seam_status timer_begin(sm_driver *driver, sm_lane lane, sm_timer **out)
{
    return sm_cpu_timer_begin(lane_of(driver, lane), out);
}

static void timer_end(sm_driver *driver, sm_lane lane, sm_timer *timer)
{
    sm_cpu_timer_end(lane_of(driver, lane), timer);
}

static const sm_timer_api timers = {
    .begin = timer_begin,
    .end = timer_end,
    .finish = sm_cpu_timer_finish,
};

const sm_backend sm_cpu_backend = {
    .name = "cpu",
    .images = &sm_cpu_images,
    .list = list_devices,
    .open = open_device,
    .close = close_device,
    .memory_alloc = memory_alloc,
    .memory_import = memory_import,
    .memory_import_handle = memory_import_handle,
    .memory_free = memory_free,
    .memory_binding = memory_binding,
    .program_create = program_create,
    .program_free = program_free,
    .launch = launch,
    .copy = copy,
    .fill = fill,
    .signal = signal_lane,
    .await = await,
    .fence_wait = fence_wait,
    .fence_free = fence_free,
    .timers = &timers,
};
