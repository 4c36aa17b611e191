// The devices that the model can stand for.
#include "model.h"

#include <string.h>

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT
};

static const profile profiles[] = {
    {
        .key = "lavapipe",
    },
    {
        .key = "no-import",
        .type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        .hides_import = true,
        .imports_dmabufs = true,
    },
    {
        .key = "non-coherent",
        .type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        .hides_import = true,
        .transfer_queues = true,
        .type_count = 2,
        .types = {LOCAL | VISIBLE | COHERENT, LOCAL | VISIBLE | CACHED},
    },
    {
        .key = "worst",
        .type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        .only_1_1 = true,
        .worst_limits = true,
        .locks_pages = true,
    },
    {
        .key = "discrete",
        .type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
        .vendor_id = 0x10DE,
        .refusal_lingers = true,
        .locks_pages = true,
        .transfer_queues = true,
        .type_count = 5,
        .types = {0, LOCAL, VISIBLE | COHERENT, VISIBLE | COHERENT | CACHED,
                  LOCAL | VISIBLE | COHERENT},
    },
    {
        .key = "intel",
        .type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        .vendor_id = 0x8086,
        .locks_pages = true,
        .caches_lines = true,
        .touches_imports = true,
    },
    {
        .key = "amd",
        .type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
        .vendor_id = 0x1002,
        .locks_pages = true,
        .touches_imports = true,
        .transfer_queues = true,
        .type_count = 3,
        .types = {LOCAL, VISIBLE | COHERENT, VISIBLE | COHERENT | CACHED},
    },
    {
        .key = "mali",
        .type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        .vendor_id = 0x13B5,
        .imports_no_buffers = true,
        .type_count = 2,
        .types = {LOCAL | VISIBLE | COHERENT, LOCAL | VISIBLE | CACHED},
    },
};

const profile *active;

__attribute__((constructor)) static void choose_profile(void)
{
    const char *key = getenv("VULKAN_MODEL");
    for (size_t i = 0; key && i < COUNT(profiles); i++)
        if (strcmp(profiles[i].key, key) == 0)
            active = &profiles[i];
    if (!active)
        broken("profile", "VULKAN_MODEL names none");
    vulkan_model_state.profile = active->key;
}
