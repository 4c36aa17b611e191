// What the model's files share. Functions called vk* here are the real loader's.
#ifndef MODEL_H
#define MODEL_H

#include <stdbool.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>
#include <vulkan_model.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define EXPORT __attribute__((visibility("default")))

// A zero leaves lavapipe as it is.
typedef struct profile {
    const char *key;
    VkPhysicalDeviceType type;
    uint32_t vendor_id;
    bool only_1_1; // and no extension but host import
    bool worst_limits;
    bool hides_import, imports_dmabufs, locks_pages;
    bool imports_no_buffers;            // though it has the extension
    bool caches_lines, touches_imports; // see imports.c
    bool refusal_lingers;
    bool transfer_queues;
    uint32_t type_count;
    VkMemoryPropertyFlags types[5];
} profile;

#define WORST_ALLOCATIONS 4096
#define WORST_ALIGNMENT 256 // of a binding, and of an atom
#define WORST_GRANULE 65536
#define WORST_BINDINGS 4
#define TRANSFER_FAMILY 1

extern const profile *active;
extern EXPORT vulkan_model vulkan_model_state;

// Ends the process.
__attribute__((format(printf, 2, 3))) _Noreturn void broken(const char *rule, const char *format,
                                                            ...);

// One lock guards all the model's state.
void enter(void);
void leave(void);

// What the model knows of a Vulkan object. A record begins with the object's handle, and is zeroed
// when it is made. Hold the lock.
void *record_of(const void *handle, size_t size);
void forget(const void *handle);

// `chain` is a pNext.
void *find_struct(const void *chain, VkStructureType type);

// The loader's entry point for an extension's function.
PFN_vkVoidFunction real_function(const char *name);
#define REAL(name) ((PFN_##name)real_function(#name))

// The calls that each file takes over, ending with a NULL name.
typedef struct override {
    const char *name;
    PFN_vkVoidFunction function;
} override;

// The conditional makes the compiler check the function's type.
#define OVERRIDE(call, own) \
    .name = #call, .function = (PFN_vkVoidFunction)(1 ? (own) : (PFN_##call)0)

extern const override device_overrides[], memory_overrides[], command_overrides[],
    queue_overrides[];

// Only a concurrent buffer may be used on a transfer queue: nothing here hands ownership over.
void note_buffer(VkBuffer buffer, bool concurrent, bool foreign);

// `*pages` becomes what the device works on.
struct import *import_add(void **pages, size_t size);
void import_remove(struct import *import);
// False if that loses the device.
bool imports_before_submission(void);
void imports_after_fence(void);

// Checks a command buffer that is submitted to a queue of `family`. `*unseen` says whether that
// queue has writes that no host barrier has followed.
void check_submitted(VkCommandBuffer commands, uint32_t family, bool *unseen);

#endif
