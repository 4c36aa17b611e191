// The vendor rules. docs/opencl.md shows them as a table.
#include "backends/opencl/vendors.h"

#include "base/numbers.h"

#include <string.h>

// A cache line, and also the widest aligned load of a CPU driver, which takes any pointer and then
// faults in a kernel that uses vectors.
#define LINE 64

bool sm_cl_has_word(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = strstr(list, word); at; at = strstr(at + length, word))
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

static bool has(const sm_cl_traits *traits, const char *extension)
{
    return sm_cl_has_word(traits->extensions, extension);
}

static bool is_from(const sm_cl_traits *traits, const char *vendor)
{
    return strncmp(traits->vendor, vendor, strlen(vendor)) == 0;
}

static void import_by(sm_cl_rules *rules, sm_cl_route route)
{
    rules->route = route;
    rules->sharing.import = SM_IMPORT_EXACT;
    rules->sharing.address_multiple = LINE;
    // The other routes share or fail. This one may always copy, and no query tells.
    rules->sharing.needs_probe = route == SM_CL_ROUTE_HOST_PTR;
    rules->sharing.locks_pages = route != SM_CL_ROUTE_SYSTEM_SVM;
    // A driver that did copy would store to the pages at each map.
    rules->sharing.imports_read_only = route != SM_CL_ROUTE_HOST_PTR;
}

static void software_rules(const sm_cl_traits *traits, sm_cl_rules *rules)
{
    import_by(rules, SM_CL_ROUTE_HOST_PTR);
    rules->sharing.imports_read_only = true;
    rules->sharing.locks_pages = false;
    // Intel's runs a map or a read only when a thread is free of kernels, so it gets neither.
    if (is_from(traits, "Intel") && traits->fine_svm && traits->system_svm)
        rules->heap_is_svm = rules->binds_addresses = true;
    rules->waits_run_work = is_from(traits, "Intel");
    if (!is_from(traits, "The pocl project"))
        return;
    // PoCL otherwise allocates at an object's first use, and aborts if that fails.
    rules->allocates_on_host = true;
    // Its SVM blocks are heap blocks in a list, which it walks for each buffer over host memory.
    // A map does nothing, and yet waits for a thread that is not running a kernel.
    rules->heap_is_svm = traits->fine_svm;
    // Later versions walk a buffer's sub-buffers with no lock, while a worker may be freeing one.
    rules->no_sub_buffers = traits->driver_major >= 6;
    rules->binds_addresses = rules->no_sub_buffers && traits->fine_svm && traits->system_svm;
}

// Intel copies, silently, unless both ends are on cache lines. It refuses read-only pages with an
// error, so it may be offered them.
static void intel_rules(const sm_cl_traits *traits, sm_cl_rules *rules)
{
    bool discrete = traits->kind == SEAM_DEVICE_KIND_DISCRETE;
    rules->force_host = discrete && has(traits, "cl_intel_mem_force_host_memory");
    if (discrete && !rules->force_host)
        return;
    import_by(rules, SM_CL_ROUTE_HOST_PTR);
    rules->sharing.size_multiple = LINE;
    rules->sharing.imports_read_only = true;
}

// Mali and Adreno copy a CL_MEM_USE_HOST_PTR buffer, but share what they allocate themselves.
static void mobile_rules(const sm_cl_traits *traits, sm_cl_rules *rules)
{
    if (traits->system_svm) {
        import_by(rules, SM_CL_ROUTE_SYSTEM_SVM);
    } else if (traits->arm_import && has(traits, "cl_arm_import_memory_host")) {
        // The driver cleans and invalidates whole lines, which would undo a neighbour's writes.
        size_t line = sm_is_power_of_two(traits->cache_line) ? traits->cache_line : LINE;
        import_by(rules, SM_CL_ROUTE_ARM);
        rules->sharing.address_multiple = rules->sharing.size_multiple = SM_MAX(line, LINE);
        rules->sharing.exclusive_pages = true;
    } else if (rules->sharing.shared == SM_SHARED_NONE) {
        rules->sharing.shared = SM_SHARED_MOVABLE;
    }
}

// AMD and NVIDIA overlap transfers with kernels, also within one buffer.
static void dma_engine_rules(const sm_cl_traits *traits, sm_cl_rules *rules)
{
    rules->pins = rules->allocates_lazily = traits->kind == SEAM_DEVICE_KIND_DISCRETE;
    rules->lanes_share_memory = true;
}

static sm_cl_dmabuf_route dmabuf_route(const sm_cl_traits *traits)
{
    if (traits->arm_import && has(traits, "cl_arm_import_memory_dma_buf"))
        return SM_CL_DMABUF_ARM;
    if (has(traits, "cl_qcom_dmabuf_host_ptr"))
        return SM_CL_DMABUF_QCOM;
    if (has(traits, "cl_qcom_ion_host_ptr"))
        return SM_CL_DMABUF_QCOM_ION;
    return traits->khr_dmabuf ? SM_CL_DMABUF_KHR : SM_CL_DMABUF_NONE;
}

sm_cl_rules sm_cl_choose_rules(const sm_cl_traits *traits)
{
    sm_cl_rules rules = {
        .sharing = {.unified = traits->kind != SEAM_DEVICE_KIND_DISCRETE,
                    .address_multiple = 1,
                    .size_multiple = 1,
                    .shared = traits->fine_svm ? SM_SHARED_STABLE : SM_SHARED_NONE},
        .dmabuf = dmabuf_route(traits),
        // NVIDIA reports 256 for every kernel, and early Rusticl the width of a subgroup.
        .understates_groups = is_from(traits, "NVIDIA") || is_from(traits, "Mesa"),
        // Rusticl 22.3 counts each local array twice.
        .overstates_local = is_from(traits, "Mesa"),
        .trusts_binaries = is_from(traits, "Mesa/X.org"),
        .one_call_at_a_time = is_from(traits, "Oclgrind"),
    };
    if (traits->kind == SEAM_DEVICE_KIND_SOFTWARE) {
        software_rules(traits, &rules);
    } else if (is_from(traits, "Intel")) {
        intel_rules(traits, &rules);
    } else if (is_from(traits, "ARM") || is_from(traits, "QUALCOMM")) {
        mobile_rules(traits, &rules);
    } else if (is_from(traits, "Advanced Micro Devices")) {
        import_by(&rules, SM_CL_ROUTE_HOST_PTR);
        dma_engine_rules(traits, &rules);
        // Whenever their protection changes, amdgpu stops the queues and faults the pages in again.
        rules.touches_imports = true;
    } else if (is_from(traits, "NVIDIA")) {
        // It keeps a copy of host memory even on chips that report unified memory.
        dma_engine_rules(traits, &rules);
        rules.cuda_grids = rules.has_cuda_context = rules.faults_stick = rules.pads_local = true;
        // Driver 580 can crash in clReleaseMemObject of overlapping sub-buffers that kernels used.
        rules.no_sub_buffers = true;
    } else {
        import_by(&rules, traits->system_svm ? SM_CL_ROUTE_SYSTEM_SVM : SM_CL_ROUTE_HOST_PTR);
        // Should the probe find that it copies imports, it may still share what it allocates.
        if (rules.sharing.unified && rules.sharing.shared == SM_SHARED_NONE) {
            rules.sharing.shared = SM_SHARED_MOVABLE;
            rules.doubts_mapping = true;
        }
    }
    return rules;
}
