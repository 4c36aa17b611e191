// What a test may ask of the Vulkan model, and tell it.
#ifndef VULKAN_MODEL_H
#define VULKAN_MODEL_H

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#define VULKAN_MODEL_BROKEN_RULE 86 // the exit status

typedef struct vulkan_model {
    const char *profile;

    atomic_long allocations; // now
    // Totals.
    atomic_long command_pools, descriptor_pools, fences;
    atomic_long barriers, copies, invalidations;
    atomic_long queue_submissions[3]; // the work queue's, then each transfer queue's

    // Set them to a VkResult, and every such call fails with it until they are 0 again.
    atomic_int allocate_result, submit_result, wait_result;
} vulkan_model;

// NULL unless memseam has loaded the model.
static inline vulkan_model *vulkan_model_find(void)
{
    const char *path = getenv("MEMSEAM_VULKAN_LIBRARY");
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    return library ? dlsym(library, "vulkan_model_state") : NULL;
}

#endif
