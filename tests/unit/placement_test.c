// The placement rules, as a table of devices and requests.
#include "base/numbers.h"
#include "memory/placement.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define EXACT(address, size) \
    .import = SM_IMPORT_EXACT, .address_multiple = (address), .size_multiple = (size)
#define PAGES(address, page) \
    .import = SM_IMPORT_PAGES, .address_multiple = (address), .size_multiple = 1, .granule = (page)

static const sm_sharing intel = {.unified = true, EXACT(64, 64), .imports_read_only = true};
static const sm_sharing mali = {.unified = true, .shared = SM_SHARED_MOVABLE};
static const sm_sharing mali_import = {.unified = true, EXACT(64, 1), .exclusive_pages = true};
static const sm_sharing liar = {.unified = true, EXACT(64, 1), .copies = true};
static const sm_sharing apple = {
    .unified = true, PAGES(4, 16384), .imports_read_only = true, .shared = SM_SHARED_STABLE};
static const sm_sharing adreno_vulkan = {.unified = true, .shared = SM_SHARED_STABLE};
static const sm_sharing cuda = {EXACT(1, 1), .imports_read_only = true};
static const sm_sharing nvidia_opencl = {.import = SM_IMPORT_NONE};

#define LARGEST SM_GIB
#define PAGE 0x100000
#define WRAP(at, bytes) .origin = SM_ORIGIN_WRAPPED, .address = (at), .size = (bytes)
#define LOAD(at, bytes) \
    .origin = SM_ORIGIN_LOADED, .address = (at), .size = (bytes), .flags = SEAM_CONSTANT
#define ALLOC(bytes) .origin = SM_ORIGIN_ALLOCATED, .size = (bytes)
#define HANDLE .origin = SM_ORIGIN_HANDLE, .address = PAGE, .size = 4096
#define ROW(sharing, mechanism, reason, ...)        \
    {                                               \
        __LINE__, &(sharing), {__VA_ARGS__},        \
        {                                           \
            SM_BY_##mechanism, SEAM_REASON_##reason \
        }                                           \
    }

static const struct {
    int line;
    const sm_sharing *sharing;
    sm_request request;
    sm_placement plan;
} rows[] = {
    ROW(intel, IMPORT, UNIFIED, WRAP(PAGE + 64, 128)),
    ROW(intel, MIRROR, ADDRESS, WRAP(PAGE + 16, 128)),
    ROW(intel, MIRROR, SIZE, WRAP(PAGE, 100)),
    ROW(intel, MIRROR, SIZE, WRAP(PAGE, 100), .flags = SEAM_IN_PLACE),
    ROW(intel, IMPORT, UNIFIED, WRAP(PAGE, 100), .has_room = true),
    ROW(intel, IMPORT, UNIFIED, LOAD(PAGE, 100)),
    ROW(intel, MIRROR, ADDRESS, LOAD(PAGE + 100, 128)),
    ROW(intel, IMPORT, UNIFIED, ALLOC(100)),
    ROW(intel, IMPORT, UNIFIED, WRAP(PAGE, 128), .page_in_use = true),
    ROW(intel, MIRROR, REQUESTED, WRAP(PAGE, 128), .flags = SEAM_MIRROR),
    ROW(intel, DEVICE_MEMORY, REQUESTED, ALLOC(128), .flags = SEAM_DEVICE_ONLY),
    ROW(intel, MIRROR, NO_IMPORT, HANDLE),
    ROW(mali, MIRROR, NO_IMPORT, WRAP(PAGE, 4096)),
    ROW(mali, MIRROR, NO_IMPORT, ALLOC(4096)),
    ROW(mali, DRIVER_MEMORY, UNIFIED, ALLOC(4096), .flags = SEAM_MANUAL),
    ROW(mali, MIRROR, NO_IMPORT, WRAP(PAGE, 4096), .flags = SEAM_MANUAL),
    ROW(mali_import, IMPORT, UNIFIED, WRAP(PAGE + 64, 100)),
    ROW(mali_import, MIRROR, PAGE_IN_USE, WRAP(PAGE + 64, 100), .page_in_use = true),
    ROW(mali_import, MIRROR, READ_ONLY, WRAP(PAGE, 64), .flags = SEAM_READ_ONLY),
    ROW(mali_import, IMPORT, UNIFIED, ALLOC(64), .flags = SEAM_CONSTANT),
    ROW(mali_import, HANDLE, UNIFIED, HANDLE, .imports_handle = true),
    ROW(liar, MIRROR, DRIVER_COPIES, WRAP(PAGE, 4096)),
    ROW(liar, MIRROR, DRIVER_COPIES, ALLOC(4096), .flags = SEAM_IN_PLACE),
    ROW(apple, IMPORT, UNIFIED, WRAP(PAGE + 4, 400000)),
    ROW(apple, IMPORT, UNIFIED, LOAD(PAGE + 100, 123)),
    ROW(apple, MIRROR, ADDRESS, WRAP(PAGE + 1, 64)),
    ROW(apple, IMPORT, UNIFIED, WRAP(PAGE, LARGEST)),
    ROW(apple, MIRROR, TOO_LARGE, WRAP(PAGE + 16, LARGEST)),
    ROW(apple, DRIVER_MEMORY, UNIFIED, ALLOC(1)),
    ROW(adreno_vulkan, MIRROR, NO_IMPORT, WRAP(PAGE, 4096)),
    ROW(adreno_vulkan, DRIVER_MEMORY, UNIFIED, ALLOC(4096)),
    ROW(cuda, MIRROR, DISCRETE, WRAP(PAGE, 4096)),
    ROW(cuda, MIRROR, DISCRETE, ALLOC(4096)),
    ROW(cuda, MIRROR, DISCRETE, HANDLE, .imports_handle = true),
    ROW(cuda, IMPORT, REQUESTED, WRAP(PAGE + 1, 3), .flags = SEAM_IN_PLACE),
    ROW(cuda, IMPORT, REQUESTED, ALLOC(3), .flags = SEAM_IN_PLACE),
    ROW(nvidia_opencl, MIRROR, NO_IMPORT, WRAP(PAGE, 4096), .flags = SEAM_IN_PLACE),
    ROW(nvidia_opencl, IMPORT, EMPTY, WRAP(0, 0), .flags = SEAM_IN_PLACE),
};

static void every_row_gets_its_plan(void **state)
{
    (void)state;
    for (size_t i = 0; i < SM_COUNT(rows); i++) {
        sm_facts facts = {.sharing = *rows[i].sharing, .max_buffer = LARGEST};
        sm_placement plan = sm_choose_placement(&facts, &rows[i].request);
        if (plan.mechanism != rows[i].plan.mechanism || plan.reason != rows[i].plan.reason)
            fail_msg("the row at line %d gave mechanism %d, for the reason \"%s\"", rows[i].line,
                     (int)plan.mechanism, seam_reason_name(plan.reason));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_row_gets_its_plan)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
