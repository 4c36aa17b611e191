// Derives a device's facts from its attributes.
#include "backends/cuda/facts.h"

#include "base/numbers.h"

// Every device takes this many bytes of parameters, pointers included.
#define PARAMETER_BYTES 4096
// A stream blocks its caller once about a thousand commands are pending. Events count too.
#define QUEUE_DEPTH 768

bool sm_cuda_is_coherent(const sm_cuda_attributes *attributes)
{
    // Pageable access alone, on a card, is HMM: each first touch moves the page.
    return attributes->pageable_access && (attributes->host_page_tables || attributes->integrated);
}

static sm_sharing sharing_of(const sm_cuda_attributes *attributes)
{
    bool coherent = sm_cuda_is_coherent(attributes);
    bool imports = coherent || (attributes->registers && attributes->maps_host_memory);
    return (sm_sharing){
        // A coherent GPU with memory of its own (Grace Hopper) is still far faster on that. An
        // integrated one that is not coherent (Jetson up to Orin) does not cache host memory, and
        // registering part of an array there could break its owner's copies.
        .unified = coherent && attributes->integrated,
        .import = imports ? SM_IMPORT_EXACT : SM_IMPORT_NONE,
        // Unregistered memory is copied by the built-in kernel, which counts words from its start.
        .address_multiple = coherent ? 16 : 1,
        .size_multiple = 1,
        .granule = 1,
        .imports_read_only = coherent || (imports && attributes->registers_read_only),
        .locks_pages = imports && !coherent,
        // A coherent device is best served by ordinary pages, which cost nothing until touched.
        .shared = attributes->maps_host_memory && !coherent ? SM_SHARED_STABLE : SM_SHARED_NONE,
    };
}

sm_facts sm_cuda_facts(const sm_cuda_attributes *attributes)
{
    sm_facts facts = {
        .kind = attributes->integrated ? SEAM_DEVICE_KIND_INTEGRATED : SEAM_DEVICE_KIND_DISCRETE,
        .sharing = sharing_of(attributes),
        .memory_bytes = attributes->memory_bytes,
        .max_buffer = attributes->memory_bytes,
        .max_binding = attributes->memory_bytes,
        .binding_alignment = 1,
        .max_arguments = SM_MAX_ARGUMENTS,
        .max_value_bytes = PARAMETER_BYTES - SM_MAX_ARGUMENTS * sizeof(uint64_t),
        .max_local_bytes =
            (size_t)SM_MAX(attributes->local_bytes, attributes->local_bytes_on_request),
        .max_group_threads = (size_t)attributes->group_threads,
        .subgroup_size = (size_t)attributes->warp_threads,
        .compute_units = (size_t)attributes->multiprocessors,
        .has_half = 10 * attributes->major + attributes->minor >= 53,
        .has_double = true,
        .copy_alignment = 1,
        .fills_words = true,
        .pins = attributes->registers,
        .kernels_read_pinned = attributes->maps_host_memory,
        .lanes_share_memory = true,
        .has_copy_lanes = true,
        // cuMemFree, cuArrayDestroy and cuModuleUnload wait for all the context's work.
        .frees_wait = true,
        .queue_depth = QUEUE_DEPTH,
    };
    for (size_t axis = 0; axis < 3; axis++) {
        facts.max_group[axis] = (size_t)attributes->group[axis];
        facts.max_groups[axis] = (uint64_t)attributes->groups[axis];
    }
    return facts;
}
