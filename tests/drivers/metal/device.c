/* The machines that the model plays, and MTLDevice. */
#include "objects.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define GIB (1ul << 30)

static const machine_profile profiles[] = {
    {.key = "apple",
     .name = "Metal model (Apple silicon)",
     .release = 15,
     .apple_family = true,
     .unified = true,
     .has_gpu_address = true,
     .page_size = 16384,
     .constant_alignment = 4,
     .linear_alignment = 16,
     .simd_width = 32,
     .max_buffer_length = 8 * GIB,
     .working_set = 10 * GIB},
    {.key = "intel-discrete",
     .name = "Metal model (Intel Mac, discrete GPU)",
     .release = 14,
     .has_gpu_address = true,
     .page_size = 4096,
     .constant_alignment = 32,
     .linear_alignment = 256,
     .simd_width = 64,
     .max_buffer_length = 2 * GIB,
     .working_set = 4 * GIB},
    {.key = "intel-integrated",
     .name = "Metal model (Intel Mac, integrated GPU)",
     .release = 12,
     .unified = true,
     .low_power = true,
     .page_size = 4096,
     .constant_alignment = 32,
     .linear_alignment = 256,
     .simd_width = 16,
     .max_buffer_length = GIB / 4,
     .working_set = 3 * GIB / 2},
    {.key = "apple3",
     .name = "Metal model (A10)",
     .release = 13,
     .hides_use = true,
     .apple_family = true,
     .unified = true,
     .whole_groups_only = true,
     .page_size = 16384,
     .constant_alignment = 4,
     .linear_alignment = 16,
     .simd_width = 32,
     .max_buffer_length = GIB / 4,
     .working_set = GIB},
    {.key = "apple2",
     .name = "Metal model (A8)",
     .release = 12,
     .apple_family = true,
     .unified = true,
     .whole_groups_only = true,
     .direct_grids_only = true,
     .page_size = 16384,
     .constant_alignment = 4,
     .linear_alignment = 64,
     .simd_width = 32,
     .max_buffer_length = GIB / 4,
     .working_set = GIB / 2},
    {.key = "simulator",
     .name = "Metal model (iOS simulator GPU)",
     .release = 15,
     .simulator = true,
     .apple_family = true,
     .whole_groups_only = true,
     .page_size = 16384,
     .constant_alignment = 256,
     .linear_alignment = 256,
     .simd_width = 32,
     .max_buffer_length = GIB / 4,
     .working_set = GIB},
};

static const machine_profile *chosen;

static void choose_profile(void)
{
    const char *key = getenv("METAL_MODEL");
    for (size_t i = 0; i < sizeof profiles / sizeof profiles[0] && !chosen; i++)
        if (!key || !*key || strcmp(key, profiles[i].key) == 0)
            chosen = &profiles[i];
    REQUIRE(chosen,
            "METAL_MODEL is \"%s\"; use apple, apple3, apple2, simulator, "
            "intel-discrete or intel-integrated",
            key);
}

const machine_profile *profile(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_profile);
    return chosen;
}

EXPORT int getpagesize(void)
{
    return (int)profile()->page_size;
}

/* Everyone gets the same device for as long as anyone holds it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static object *_Atomic current;

EXPORT void *MTLCreateSystemDefaultDevice(void)
{
    pthread_mutex_lock(&lock);
    if (!current || !try_retain(current))
        current = object_new(&device_class);
    object *device = current;
    pthread_mutex_unlock(&lock);
    return device;
}

EXPORT void *MTLCopyAllDevices(void)
{
    void *all = array_new();
    array_add(all, MTLCreateSystemDefaultDevice());
    return all;
}

void *another_device(void)
{
    return object_new(&device_class);
}

static void destroy(void *self)
{
    pthread_mutex_lock(&lock);
    if (current == self)
        current = NULL;
    pthread_mutex_unlock(&lock);
}

void *child_new(const class_info *class, object *device)
{
    device_child *self = object_new(class);
    self->device = retain(device);
    return self;
}

void child_destroy(void *self)
{
    release(((device_child *)self)->device);
}

void *child_device(SELF(device_child))
{
    return self->device;
}

static BOOL supports_family(SELF(object), long family)
{
    enum {
        APPLE1 = 1001,
        APPLE2,
        APPLE3,
        APPLE7 = 1007,
        MAC1 = 2001,
        MAC2,
        COMMON1 = 3001,
        COMMON3 = 3003,
        METAL3 = 5001
    };
    if (profile()->simulator || profile()->direct_grids_only)
        return (BOOL)(family == APPLE1 || family == APPLE2);
    if (profile()->whole_groups_only)
        return (BOOL)(family >= APPLE1 && family <= APPLE3);
    if (family >= APPLE1 && family <= APPLE7)
        return (BOOL)profile()->apple_family;
    if (family == METAL3)
        return (BOOL)profile()->has_gpu_address;
    return (BOOL)(family == MAC1 || family == MAC2 || (family >= COMMON1 && family <= COMMON3));
}

static NSUInteger linear_alignment(SELF(object), NSUInteger format)
{
    pixel_size(format);
    return profile()->linear_alignment;
}

static NSUInteger texture_buffer_alignment(SELF(object), NSUInteger format)
{
    return pixel_size(format);
}

static MTLSize max_threads(SELF(object))
{
    return (MTLSize){MAX_GROUP_THREADS, MAX_GROUP_THREADS, MAX_GROUP_THREADS};
}

GETTER(name, object, void *, autorelease(string_new(profile()->name)))
GETTER(registry_id, object, uint64_t, self == current ? 0x100000500 : (uintptr_t)self)
GETTER(allocated_size, object, NSUInteger, allocated_bytes)
GETTER(unified, object, BOOL, (BOOL)profile()->unified)
GETTER(low_power, object, BOOL, (BOOL)profile()->low_power)
GETTER(argument_tier, object, NSUInteger, profile()->has_gpu_address)
GETTER(max_buffer_length, object, NSUInteger, profile()->max_buffer_length)
GETTER(working_set, object, uint64_t, profile()->working_set)
GETTER(max_group_memory, object, NSUInteger, MAX_GROUP_MEMORY)

static const method methods[] = {
    METHOD("name", name),
    METHOD("registryID", registry_id),
    METHOD("currentAllocatedSize", allocated_size),
    METHOD("hasUnifiedMemory", unified),
    METHOD("isLowPower", low_power),
    METHOD("supportsFamily:", supports_family),
    METHOD("argumentBuffersSupport", argument_tier),
    METHOD("maxBufferLength", max_buffer_length),
    METHOD("recommendedMaxWorkingSetSize", working_set),
    METHOD("maxThreadsPerThreadgroup", max_threads),
    METHOD("maxThreadgroupMemoryLength", max_group_memory),
    METHOD("minimumLinearTextureAlignmentForPixelFormat:", linear_alignment),
    METHOD("minimumTextureBufferAlignmentForPixelFormat:", texture_buffer_alignment),
    METHOD("newCommandQueue", queue_new),
    METHOD("newCommandQueueWithMaxCommandBufferCount:", queue_with_limit),
    METHOD("newBufferWithLength:options:", buffer_with_length),
    METHOD("newBufferWithBytes:length:options:", buffer_with_bytes),
    METHOD("newBufferWithBytesNoCopy:length:options:deallocator:", buffer_no_copy),
    METHOD("newTextureWithDescriptor:", texture_new),
    METHOD("newLibraryWithSource:options:error:", library_from_source),
    METHOD("newLibraryWithData:error:", library_from_data),
    METHOD("newLibraryWithURL:error:", library_from_url),
    METHOD("newComputePipelineStateWithFunction:error:", pipeline_new),
    METHOD("newComputePipelineStateWithFunction:options:reflection:error:",
           pipeline_with_reflection),
    METHOD("newSamplerStateWithDescriptor:", sampler_new),
    METHOD("newSharedEvent", shared_event_new),
    METHOD("newEvent", event_new),
    METHOD("newDefaultLibrary", library_default),
    METHOD("newTextureWithDescriptor:iosurface:plane:", texture_over_surface),
    {0}};

const class_info device_class = {"MTLDevice", sizeof(object), destroy, methods, NULL, NULL};

typedef struct {
    long major, minor, patch;
} system_version;

static BOOL is_at_least(SELF(object), system_version version)
{
    return (BOOL)(version.major <= profile()->release);
}

GETTER(process_info, object, void *, autorelease(object_new(&process_class)))

static const method process_methods[] = {METHOD("isOperatingSystemAtLeastVersion:", is_at_least),
                                         {0}};
static const method process_makers[] = {METHOD("processInfo", process_info), {0}};
const class_info process_class = {"NSProcessInfo", sizeof(object), NULL,
                                  process_methods, NULL,           process_makers};
