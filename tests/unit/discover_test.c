// Which device a list opens, on a made-up machine whose devices have awkward names.
#include "unit.h"

#include "backends/backend.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const sm_listing cuda_devices[] = {
    {"NVIDIA GeForce RTX 4090 D", SEAM_DEVICE_KIND_DISCRETE},
    {"NVIDIA GeForce RTX 4090", SEAM_DEVICE_KIND_DISCRETE},
};
static const sm_listing opencl_devices[] = {
    {"     Intel(R) Core(TM) i7 CPU   920  @ 2.67GHz ", SEAM_DEVICE_KIND_SOFTWARE},
    {"gfx90a:sramecc+:xnack-", SEAM_DEVICE_KIND_DISCRETE},
    {"Acme, Inc. Model 2", SEAM_DEVICE_KIND_INTEGRATED},
    {"Acme", SEAM_DEVICE_KIND_SOFTWARE},
    {"Acme, cpu", SEAM_DEVICE_KIND_SOFTWARE},
    {"ACME", SEAM_DEVICE_KIND_SOFTWARE},
    {"64", SEAM_DEVICE_KIND_SOFTWARE},
    {"Vulkan, layered (open", SEAM_DEVICE_KIND_SOFTWARE},
};
static const sm_listing vulkan_devices[] = {
    {"llvmpipe (LLVM 15.0.6, 256 bits)", SEAM_DEVICE_KIND_SOFTWARE},
    {"Radeon [RX 6800, 6900] (RADV NAVI21)", SEAM_DEVICE_KIND_DISCRETE},
};
static const sm_listing cpu_devices[] = {{"CPU", SEAM_DEVICE_KIND_SOFTWARE}};

extern const sm_backend sm_cpu_backend;

static char opened[32], listed[256];

#define BACKEND(api)                                                                   \
    static seam_status list_##api(sm_listing *devices, size_t capacity, size_t *count) \
    {                                                                                  \
        assert_true(capacity >= SM_COUNT(api##_devices));                              \
        memcpy(devices, api##_devices, sizeof api##_devices);                          \
        *count = SM_COUNT(api##_devices);                                              \
        snprintf(listed + strlen(listed), 16, #api " ");                               \
        return SEAM_OK;                                                                \
    }                                                                                  \
    static seam_status open_##api(size_t index, sm_driver **out)                       \
    {                                                                                  \
        snprintf(opened, sizeof opened, #api ":%zu", index);                           \
        return sm_cpu_backend.open(0, out);                                            \
    }                                                                                  \
    static const sm_backend api = {.name = #api, .list = list_##api, .open = open_##api};

BACKEND(cuda)
BACKEND(opencl)
BACKEND(vulkan)
BACKEND(cpu)

// The linker takes this in place of the library's.
const sm_backend *const sm_backends[] = {&cuda, &opencl, &vulkan, &cpu, NULL};

// The device that opens, or else the message.
static const char *choice_of(const char *list)
{
    seam_device *device;
    opened[0] = listed[0] = '\0';
    if (seam_device_open(list, &device) != SEAM_OK)
        return seam_last_error();
    seam_device_close(device);
    return opened;
}

static void expect_choice(const char *list, const char *which)
{
    if (strcmp(choice_of(list), which) != 0)
        fail_msg("\"%s\" gives %s, not %s", list, choice_of(list), which);
}

static void each_listed_name_opens_its_device(void **state)
{
    (void)state;
    static const char *const around[][2] = {
        {"", ""}, {"  ", " \r\n"}, {"metal,", ""}, {"", ",cuda"}, {"cuda:9 , ", " , vulkan:0"}};
    seam_device_entry entries[32];
    size_t count = seam_device_list(entries, SM_COUNT(entries));
    assert_int_equal(count, 14); // Metal's problem is the last
    for (const seam_device_entry *entry = entries; entry < entries + count - 1; entry++) {
        int api = (int)strcspn(entry->which, ":") + 1;
        for (size_t i = 0; i < 2 * SM_COUNT(around); i++) {
            char list[512];
            snprintf(list, sizeof list, "%s%.*s%s%s", around[i / 2][0], i % 2 ? api : 0,
                     entry->which, entry->name, around[i / 2][1]);
            expect_choice(list, entry->which);
        }
        expect_choice(entry->which, entry->which);
    }
}

static void names_as_people_type_them(void **state)
{
    (void)state;
    expect_choice("nvidia geforce rtx 4090", "cuda:1");
    expect_choice(" CUDA : NVIDIA GEFORCE RTX 4090 ", "cuda:1");
    expect_choice("Intel(R) Core(TM) i7 CPU 920 @ 2.67GHz", "opencl:0");
    expect_choice("llvmpipe (LLVM 15.0.6, 256 bits) (software)", "vulkan:0");
    expect_choice("vulkan:\"llvmpipe (LLVM 15.0.6, 256 bits)\"", "vulkan:0");
    expect_choice("'opencl:1'", "opencl:1");
    setenv("MEMSEAM_DEVICE", " \"Acme, Inc. Model 2\"\r", 1);
    assert_string_equal(choice_of(NULL), "opencl:2");
    setenv("MEMSEAM_DEVICE", "\r", 1);
    assert_string_equal(choice_of(NULL), "cuda:0");
    unsetenv("MEMSEAM_DEVICE");
}

static void a_part_takes_the_best_that_has_it(void **state)
{
    (void)state;
    expect_choice("cuda:4090", "cuda:0");
    expect_choice("opencl:acm", "opencl:2");
    expect_choice("opencl", "opencl:1");
    expect_choice("vulkan:", "vulkan:1");
    expect_choice("opencl:9,cpu", "cpu:0");
    expect_choice("vulkan:llvmpipe (LLVM 15,cpu", "vulkan:0");
    expect_choice("vulkan:llvmpipe (LLVM 19.1.7, 256 bits),cpu", "cpu:0");
}

static void a_slip_anywhere_opens_nothing(void **state)
{
    (void)state;
    static const char *const slips[][2] = {
        {"cuda,opnecl", "\"opnecl\""}, {"cdua:0,cpu", "\"cdua:0\""}, {"cpu,", "\"\" is no API"},
        {"", "\"\" is no API"},        {"llvmpipe", "vulkan:0"},     {"0", "\"0\" is no API"}};
    for (size_t i = 0; i < SM_COUNT(slips); i++) {
        assert_non_null(strstr(choice_of(slips[i][0]), slips[i][1]));
        assert_string_equal(opened, "");
    }
}

static void loads_only_the_drivers_that_it_needs(void **state)
{
    (void)state;
    expect_choice("cuda,opencl:1,vulkan:llvmpipe (LLVM 15.0.6, 256 bits),cpu", "cuda:0");
    assert_string_equal(listed, "cuda ");
    expect_choice("cuda:7,cuda:8,cpu", "cpu:0");
    assert_string_equal(listed, "cuda cpu ");
    assert_string_equal(choice_of(NULL), "cuda:0");
    assert_string_equal(listed, "cuda ");
}

int main(void)
{
    unsetenv("MEMSEAM_DEVICE");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_listed_name_opens_its_device),
        cmocka_unit_test(names_as_people_type_them),
        cmocka_unit_test(a_part_takes_the_best_that_has_it),
        cmocka_unit_test(a_slip_anywhere_opens_nothing),
        cmocka_unit_test(loads_only_the_drivers_that_it_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
