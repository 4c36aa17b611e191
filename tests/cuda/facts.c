// What the attributes of each family of NVIDIA devices mean for sharing.
#include "backends/cuda/facts.h"
#include "base/numbers.h"
#include "unit/unit.h"

#define REGISTERS .maps_host_memory = 1, .registers = 1

static const struct family {
    const char *name;
    sm_cuda_attributes attributes;
    struct {
        bool unified, coherent, imports, read_only, allocates, pins;
    } wanted;
} families[] = {
    {"PCIe card",
     {REGISTERS, .registers_read_only = 1},
     {.imports = true, .read_only = true, .allocates = true, .pins = true}},
    {"PCIe card on a driver without read-only registration",
     {REGISTERS},
     {.imports = true, .allocates = true, .pins = true}},
    {"PCIe card with HMM",
     {REGISTERS, .registers_read_only = 1, .pageable_access = 1},
     {.imports = true, .read_only = true, .allocates = true, .pins = true}},
    {"Grace Hopper",
     {REGISTERS, .pageable_access = 1, .host_page_tables = 1},
     {.coherent = true, .imports = true, .read_only = true, .pins = true}},
    {"Jetson before Xavier", {.integrated = 1, .maps_host_memory = 1}, {.allocates = true}},
    {"Jetson Orin",
     {REGISTERS, .integrated = 1},
     {.imports = true, .allocates = true, .pins = true}},
    {"Jetson Thor",
     {REGISTERS, .integrated = 1, .pageable_access = 1, .host_page_tables = 1},
     {.unified = true, .coherent = true, .imports = true, .read_only = true, .pins = true}},
    {"card that maps no host memory", {.registers = 1, .registers_read_only = 1}, {.pins = true}},
};

static void sharing_follows_the_family(void **state)
{
    const struct family *family = *state;
    sm_facts facts = sm_cuda_facts(&family->attributes);
    assert_int_equal(facts.sharing.unified, family->wanted.unified);
    assert_int_equal(sm_cuda_is_coherent(&family->attributes), family->wanted.coherent);
    assert_int_equal(facts.sharing.import,
                     family->wanted.imports ? SM_IMPORT_EXACT : SM_IMPORT_NONE);
    assert_int_equal(facts.sharing.imports_read_only, family->wanted.read_only);
    assert_int_equal(facts.sharing.shared,
                     family->wanted.allocates ? SM_SHARED_STABLE : SM_SHARED_NONE);
    assert_int_equal(facts.sharing.address_multiple, family->wanted.coherent ? 16 : 1);
    assert_int_equal(facts.sharing.locks_pages, family->wanted.imports && !family->wanted.coherent);
    assert_int_equal(facts.pins, family->wanted.pins);
    assert_int_equal(facts.kernels_read_pinned, family->attributes.maps_host_memory);
    assert_int_equal(facts.kind == SEAM_DEVICE_KIND_INTEGRATED, family->attributes.integrated);
}

static void limits_come_from_the_attributes(void **state)
{
    (void)state;
    sm_facts facts = sm_cuda_facts(&(sm_cuda_attributes){.memory_bytes = 80 * SM_GIB,
                                                         .group_threads = 1024,
                                                         .local_bytes = 49152,
                                                         .group = {1024, 512, 64},
                                                         .groups = {INT32_MAX, 65535, 65534}});
    assert_int_equal(facts.max_buffer, 80 * SM_GIB);
    assert_int_equal(facts.max_binding, 80 * SM_GIB);
    assert_int_equal(facts.max_group_threads, 1024);
    assert_int_equal(facts.max_local_bytes, 49152);
    assert_memory_equal(facts.max_group, ((size_t[]){1024, 512, 64}), sizeof facts.max_group);
    assert_memory_equal(facts.max_groups, ((uint64_t[]){INT32_MAX, 65535, 65534}),
                        sizeof facts.max_groups);
}

int main(void)
{
    struct CMUnitTest tests[1 + SM_COUNT(families)] = {
        cmocka_unit_test(limits_come_from_the_attributes)};
    for (size_t i = 0; i < SM_COUNT(families); i++)
        tests[1 + i] = (struct CMUnitTest){.name = families[i].name,
                                           .test_func = sharing_follows_the_family,
                                           .initial_state = (void *)&families[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
