// The vendor rules. docs/vulkan.md shows them as a table.
#include "backends/vulkan/vendors.h"

enum {
    NVIDIA = 0x10DE,
    INTEL = 0x8086
};

sm_vk_rules sm_vk_choose_rules(uint32_t vendor_id, seam_device_kind kind)
{
    sm_vk_rules rules = {.written_line = 1, .largest_import = UINT64_MAX};
    if (kind == SEAM_DEVICE_KIND_SOFTWARE)
        return rules;
    // NVIDIA locks the pages once. Linux's own drivers fault them in again for a submission, and
    // amdgpu does so for every import of a device that has addresses, used or not.
    rules.touches_imports = vendor_id != NVIDIA;
    // Seen on driver 580, with a shared mapping of a file.
    rules.refusal_lingers = vendor_id == NVIDIA;
    if (vendor_id == INTEL) {
        // The GPU's cache need not see the host's stores to a line that it holds.
        rules.written_line = 64;
        // Mesa passes an import's size on in 32 bits.
        rules.largest_import = UINT32_MAX;
    }
    return rules;
}
