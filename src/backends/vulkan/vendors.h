// What each vendor's driver does with imported host memory, beyond what Vulkan says of it.
#ifndef SM_BACKENDS_VULKAN_VENDORS_H
#define SM_BACKENDS_VULKAN_VENDORS_H

#include "backends/vulkan/api.h"

typedef struct sm_vk_rules {
    size_t written_line;     // the device writes host memory back in whole lines of this size
    uint64_t largest_import; // in bytes
    bool touches_imports;    // see sm_facts
    bool refusal_lingers;    // after it has refused an import, allocations fail for a while
} sm_vk_rules;

sm_vk_rules sm_vk_choose_rules(uint32_t vendor_id, seam_device_kind kind);

#endif
