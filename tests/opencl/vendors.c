// The vendor rules as a table: what a device says about itself, and what must follow.
#include "backends/opencl/vendors.h"
#include "backends/opencl/program.h"
#include "base/numbers.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define DISCRETE SEAM_DEVICE_KIND_DISCRETE
#define INTEGRATED SEAM_DEVICE_KIND_INTEGRATED
#define SOFTWARE SEAM_DEVICE_KIND_SOFTWARE
#define INTEL "Intel(R) Corporation"
#define AMD "Advanced Micro Devices, Inc."
#define NVIDIA "NVIDIA Corporation"
#define ARM_HOST "cl_arm_import_memory cl_arm_import_memory_host"
#define ARM_DMABUF "cl_arm_import_memory cl_arm_import_memory_dma_buf"
#define DEVICE(its_vendor, its_kind, its_extensions) \
    .vendor = (its_vendor), .kind = (its_kind), .extensions = (its_extensions)

typedef struct row {
    const char *name;
    sm_cl_traits traits;
    const char *rules; // as `describe` writes them
} row;

static const row rows[] = {
    {"PoCL",
     {DEVICE("The pocl project", SOFTWARE, ""), .fine_svm = true},
     "host-ptr 64/1 unified probe read-only svm"},
    {"PoCL 7",
     {DEVICE("The pocl project", SOFTWARE, ""), .fine_svm = true, .system_svm = true,
      .driver_major = 7},
     "host-ptr 64/1 unified probe read-only svm no-sub-buffers addresses"},
    {"Intel with external memory",
     {DEVICE(INTEL, INTEGRATED, ""), .khr_dmabuf = true},
     "host-ptr 64/64 unified probe read-only dmabuf-khr"},
    {"a CPU driver with system SVM still gives buffers",
     {DEVICE(INTEL, SOFTWARE, ""), .fine_svm = true, .system_svm = true},
     "host-ptr 64/1 unified probe read-only svm addresses"},
    {"Intel integrated", {DEVICE(INTEL, INTEGRATED, "")}, "host-ptr 64/64 unified probe read-only"},
    {"Intel integrated needs no flag",
     {DEVICE(INTEL, INTEGRATED, "cl_intel_mem_force_host_memory")},
     "host-ptr 64/64 unified probe read-only"},
    {"Intel discrete",
     {DEVICE(INTEL, DISCRETE, "cl_khr_icd cl_intel_mem_force_host_memory")},
     "host-ptr 64/64 probe read-only force-host"},
    {"Intel discrete without the flag", {DEVICE(INTEL, DISCRETE, "")}, "none 1/1"},
    {"Mesa on any chip",
     {DEVICE("Mesa/X.org", INTEGRATED, "")},
     "host-ptr 64/1 unified probe movable larger-groups"},
    {"Mali", {DEVICE("ARM", INTEGRATED, "")}, "none 1/1 unified movable"},
    {"Mali with fine SVM",
     {DEVICE("ARM", INTEGRATED, ""), .fine_svm = true},
     "none 1/1 unified svm"},
    {"Mali with import",
     {DEVICE("ARM", INTEGRATED, ARM_HOST), .arm_import = true, .cache_line = 64},
     "arm 64/64 unified read-only exclusive"},
    {"Mali with long cache lines",
     {DEVICE("ARM", INTEGRATED, ARM_HOST), .arm_import = true, .cache_line = 128},
     "arm 128/128 unified read-only exclusive"},
    {"Mali that tells no cache line",
     {DEVICE("ARM", INTEGRATED, ARM_HOST), .arm_import = true},
     "arm 64/64 unified read-only exclusive"},
    {"Mali that hides the function",
     {DEVICE("ARM", INTEGRATED, ARM_HOST " cl_arm_import_memory_dma_buf")},
     "none 1/1 unified movable"},
    {"Mali that imports dma-bufs only",
     {DEVICE("ARM", INTEGRATED, ARM_DMABUF), .arm_import = true},
     "none 1/1 unified movable dmabuf-arm"},
    {"Adreno with ION",
     {DEVICE("QUALCOMM", INTEGRATED, "cl_qcom_ion_host_ptr")},
     "none 1/1 unified movable dmabuf-ion"},
    {"Adreno with both",
     {DEVICE("QUALCOMM", INTEGRATED, "cl_qcom_ion_host_ptr cl_qcom_dmabuf_host_ptr"),
      .fine_svm = true},
     "none 1/1 unified svm dmabuf-qcom"},
    {"AMD discrete",
     {DEVICE(AMD, DISCRETE, ""), .fine_svm = true},
     "host-ptr 64/1 probe svm pins touches lazy overlaps"},
    {"AMD integrated",
     {DEVICE(AMD, INTEGRATED, "")},
     "host-ptr 64/1 unified probe touches overlaps"},
    {"NVIDIA",
     {DEVICE(NVIDIA, DISCRETE, "")},
     "none 1/1 pins lazy overlaps cuda-grids larger-groups no-sub-buffers sticky"},
    {"NVIDIA claiming unified memory",
     {DEVICE(NVIDIA, INTEGRATED, "")},
     "none 1/1 unified overlaps cuda-grids larger-groups no-sub-buffers sticky"},
    {"an unknown card", {DEVICE("", DISCRETE, "")}, "host-ptr 64/1 probe"},
    {"system SVM",
     {DEVICE("", INTEGRATED, ""), .fine_svm = true, .system_svm = true},
     "system-svm 64/1 unified read-only svm"},
};

static void describe(const sm_cl_rules *rules, char *text, size_t size)
{
    static const char *const routes[] = {"none", "host-ptr", "arm", "system-svm"};
    const sm_sharing *sharing = &rules->sharing;
    const struct {
        bool holds;
        const char *word;
    } words[] = {
        {sharing->unified, "unified"},
        {sharing->needs_probe, "probe"},
        {sharing->imports_read_only, "read-only"},
        {sharing->exclusive_pages, "exclusive"},
        {sharing->shared == SM_SHARED_STABLE, "svm"},
        {sharing->shared == SM_SHARED_MOVABLE, "movable"},
        {rules->dmabuf == SM_CL_DMABUF_ARM, "dmabuf-arm"},
        {rules->dmabuf == SM_CL_DMABUF_QCOM, "dmabuf-qcom"},
        {rules->dmabuf == SM_CL_DMABUF_QCOM_ION, "dmabuf-ion"},
        {rules->dmabuf == SM_CL_DMABUF_KHR, "dmabuf-khr"},
        {rules->force_host, "force-host"},
        {rules->pins, "pins"},
        {rules->touches_imports, "touches"},
        {rules->allocates_lazily, "lazy"},
        {rules->lanes_share_memory, "overlaps"},
        {rules->cuda_grids, "cuda-grids"},
        {rules->understates_groups, "larger-groups"},
        {rules->no_sub_buffers, "no-sub-buffers"},
        {rules->binds_addresses, "addresses"},
        {rules->faults_stick, "sticky"},
    };
    snprintf(text, size, "%s %zu/%zu", routes[rules->route], sharing->address_multiple,
             sharing->size_multiple);
    for (size_t i = 0; i < SM_COUNT(words); i++)
        if (words[i].holds)
            snprintf(text + strlen(text), size - strlen(text), " %s", words[i].word);
}

static void row_holds(void **state)
{
    const row *expected = *state;
    sm_cl_rules rules = sm_cl_choose_rules(&expected->traits);
    char text[256];
    describe(&rules, text, sizeof text);
    assert_string_equal(text, expected->rules);
    assert_int_equal(rules.sharing.import,
                     rules.route == SM_CL_ROUTE_NONE ? SM_IMPORT_NONE : SM_IMPORT_EXACT);
}

static void extensions_match_as_whole_words(void **state)
{
    (void)state;
    assert_true(sm_cl_has_word("ab", "ab"));
    assert_true(sm_cl_has_word("ab_c xab ab ", "ab"));
    assert_false(sm_cl_has_word("ab_c xab abab", "ab"));
    assert_false(sm_cl_has_word("", "ab"));
}

static void ptx_describes_parameters(void **state)
{
    (void)state;
    static const char ptx[] = ".entry mask(.param .u8 mask_param_0) {}\n"
                              ".entry k(\n"
                              "\t.param .u64 .ptr .shared .align 4 k_param_0,\n"
                              "\t.param .u64 .ptr .global .align 16 k_param_1,\n"
                              "\t.param .u64 .ptr .const .align 4 k_param_2,\n"
                              "\t.param .f64 k_param_3,\n"
                              "\t.param .align 4 .b8 k_param_4[12],\n"
                              "\t.param .texref k_param_5\n"
                              ") { ld.param.f64 %fd1, [k_param_3]; }";
    static const sm_cl_parameter expected[] = {{.kind = SM_CL_LOCAL},
                                               {.kind = SM_CL_GLOBAL},
                                               {.kind = SM_CL_CONSTANT},
                                               {.kind = SM_CL_VALUE, .size = 8},
                                               {.kind = SM_CL_VALUE, .size = 12},
                                               {.kind = SM_CL_UNKNOWN},
                                               {.kind = SM_CL_UNKNOWN}};
    for (cl_uint i = 0; i < SM_COUNT(expected); i++) {
        sm_cl_parameter found = {0};
        sm_cl_ptx_describe(ptx, "k", i, &found);
        assert_int_equal(found.kind, expected[i].kind);
        assert_int_equal(found.size, expected[i].size);
    }
}

int main(void)
{
    struct CMUnitTest tests[SM_COUNT(rows) + 2] = {
        cmocka_unit_test(ptx_describes_parameters),
        cmocka_unit_test(extensions_match_as_whole_words)};
    for (size_t i = 0; i < SM_COUNT(rows); i++)
        tests[i + 2] = (struct CMUnitTest){
            .name = rows[i].name, .test_func = row_holds, .initial_state = (void *)&rows[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
