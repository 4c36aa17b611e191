// Asks a device about itself.
#include "backends/opencl/driver.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// From versions 2.0 and 3.0 of the API.
#define DEVICE_SVM_CAPABILITIES 0x1053
#define DEVICE_EXTENSIONS_WITH_VERSION 0x1060
#define DEVICE_PREFERRED_GROUP_MULTIPLE 0x1067
#define SVM_FINE_GRAIN_BUFFER 2
#define SVM_FINE_GRAIN_SYSTEM 4

// From the vendors' extensions for attributes.
#define DEVICE_WARP_SIZE_NV 0x4003
#define DEVICE_WAVEFRONT_WIDTH_AMD 0x4043

// With room for the markers among them.
#define CUDA_QUEUE_DEPTH 768

typedef struct named_version {
    cl_uint version; // 10 bits of major, 10 of minor, 12 of patch
    char name[64];
} named_version;

// A value of a fixed size, which is 0 if the device does not answer.
#define ASK(device, name, type) (*(type *)ask(device, name, sizeof(type), &(type){0}))

static void *ask(cl_device_id device, cl_device_info name, size_t size, void *value)
{
    sm_cl.GetDeviceInfo(device, name, size, value, NULL);
    return value;
}

// A value of any size, followed by a zero byte. The caller frees it. NULL if there is no answer.
static void *ask_long(cl_device_id device, cl_device_info name, size_t *size)
{
    if (sm_cl.GetDeviceInfo(device, name, 0, NULL, size) != CL_SUCCESS)
        return NULL;
    void *value = calloc(*size + 1, 1);
    return value ? ask(device, name, *size, value) : NULL;
}

// As 100 * major + minor. The text reads "OpenCL 1.2 ...".
static unsigned device_version(cl_device_id device)
{
    size_t size;
    char *text = ask_long(device, CL_DEVICE_VERSION, &size);
    unsigned major = 0, minor = 0;
    bool parsed = text && sscanf(text, "OpenCL %u.%u", &major, &minor) == 2;
    free(text);
    return parsed ? 100 * major + minor : 0;
}

bool sm_cl_is_usable(cl_device_id device)
{
    return ASK(device, CL_DEVICE_AVAILABLE, cl_bool) && device_version(device) >= 102;
}

unsigned sm_cl_extension_version(cl_device_id device, const char *name)
{
    size_t size;
    named_version *list = ask_long(device, DEVICE_EXTENSIONS_WITH_VERSION, &size);
    cl_uint version = 0;
    for (size_t i = 0; list && i < size / sizeof *list; i++)
        if (strncmp(list[i].name, name, sizeof list->name) == 0)
            version = list[i].version;
    free(list);
    return 100 * (version >> 22) + (version >> 12 & 1023);
}

static seam_device_kind kind_of(cl_device_id device)
{
    // A simulator claims every type at once.
    if (ASK(device, CL_DEVICE_TYPE, cl_device_type) & CL_DEVICE_TYPE_CPU)
        return SEAM_DEVICE_KIND_SOFTWARE;
    return ASK(device, CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool) ? SEAM_DEVICE_KIND_INTEGRATED
                                                               : SEAM_DEVICE_KIND_DISCRETE;
}

sm_listing sm_cl_listing(cl_device_id device)
{
    sm_listing listing = {.kind = kind_of(device)};
    size_t size;
    char *name = ask_long(device, CL_DEVICE_NAME, &size);
    snprintf(listing.name, sizeof listing.name, "%s", name ? name : "unnamed OpenCL device");
    free(name);
    return listing;
}

static void learn_abilities(sm_cl_driver *cl, const char *extensions)
{
    sm_facts *facts = &cl->base.facts;
    if (sm_cl_has_word(extensions, "cl_nv_device_attribute_query"))
        facts->subgroup_size = ASK(cl->device, DEVICE_WARP_SIZE_NV, cl_uint);
    else if (sm_cl_has_word(extensions, "cl_amd_device_attribute_query"))
        facts->subgroup_size = ASK(cl->device, DEVICE_WAVEFRONT_WIDTH_AMD, cl_uint);
    else if (device_version(cl->device) >= 300)
        facts->subgroup_size = ASK(cl->device, DEVICE_PREFERRED_GROUP_MULTIPLE, size_t);
    facts->compute_units = ASK(cl->device, CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint);
    facts->has_half = sm_cl_has_word(extensions, "cl_khr_fp16");
    facts->has_double = sm_cl_has_word(extensions, "cl_khr_fp64");
}

static seam_status learn_rules(sm_cl_driver *cl)
{
    size_t size;
    char *extensions = ask_long(cl->device, CL_DEVICE_EXTENSIONS, &size);
    if (!extensions)
        return sm_fail(SEAM_ERROR_DRIVER, "the OpenCL device does not list its extensions.");
    char vendor[256] = "";
    sm_cl.GetPlatformInfo(cl->platform, CL_PLATFORM_VENDOR, sizeof vendor - 1, vendor, NULL);
    char driver[256] = "";
    sm_cl.GetDeviceInfo(cl->device, CL_DRIVER_VERSION, sizeof driver - 1, driver, NULL);
    bool has_svm = sm_cl.has_svm && device_version(cl->device) >= 200;
    cl_bitfield svm = has_svm ? ASK(cl->device, DEVICE_SVM_CAPABILITIES, cl_bitfield) : 0;
    if (sm_cl_has_word(extensions, "cl_arm_import_memory"))
        cl->arm.import =
            (SM_TYPEOF(cl->arm.import))sm_cl_extension_function(cl->platform, "clImportMemoryARM");

    cl->rules = sm_cl_choose_rules(&(sm_cl_traits){
        .vendor = vendor,
        .extensions = extensions,
        .kind = cl->base.facts.kind,
        .fine_svm = svm & SVM_FINE_GRAIN_BUFFER,
        .system_svm = svm & SVM_FINE_GRAIN_SYSTEM,
        .arm_import = cl->arm.import != NULL,
        .khr_dmabuf = sm_cl_has_word(extensions, "cl_khr_external_memory") &&
                      device_version(cl->device) >= 300 && sm_cl_learn_external(cl),
        .driver_major = (unsigned)strtoul(driver, NULL, 10),
        .cache_line = ASK(cl->device, CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, cl_uint),
    });
    learn_abilities(cl, extensions);
    free(extensions);
    return SEAM_OK;
}

static void learn_launch_limits(sm_cl_driver *cl, sm_facts *facts)
{
    // Pointers and values draw on one budget. Pointers get at most half of it.
    size_t budget = ASK(cl->device, CL_DEVICE_MAX_PARAMETER_SIZE, size_t);
    facts->max_arguments = SM_MIN(SM_MAX_ARGUMENTS, budget / 2 / sizeof(cl_ulong));
    facts->max_value_bytes = budget - facts->max_arguments * sizeof(cl_ulong);
    facts->max_local_bytes = (size_t)ASK(cl->device, CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong);
    facts->max_group_threads = ASK(cl->device, CL_DEVICE_MAX_WORK_GROUP_SIZE, size_t);
    cl->max_constant_bytes = ASK(cl->device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, cl_ulong);
    cl->max_threads =
        ASK(cl->device, CL_DEVICE_ADDRESS_BITS, cl_uint) == 32 ? UINT32_MAX : SIZE_MAX;

    size_t sides[16] = {1, 1, 1};
    ask(cl->device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides);
    for (size_t axis = 0; axis < 3; axis++) {
        facts->max_group[axis] = sides[axis];
        facts->max_groups[axis] = axis > 0 && cl->rules.cuda_grids ? UINT16_MAX : INT32_MAX;
    }
}

seam_status sm_cl_learn_facts(sm_cl_driver *cl)
{
    sm_facts *facts = &cl->base.facts;
    sm_listing listing = sm_cl_listing(cl->device);
    memcpy(facts->name, listing.name, sizeof facts->name);
    facts->kind = listing.kind;
    ask(cl->device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &cl->platform);
    SM_TRY(learn_rules(cl));

    cl_ulong largest = ASK(cl->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong);
    cl_uint alignment_bits = ASK(cl->device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, cl_uint);
    facts->sharing = cl->rules.sharing;
    facts->memory_bytes = ASK(cl->device, CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong);
    facts->max_buffer = facts->max_binding = (size_t)SM_MIN(largest, SIZE_MAX);
    facts->binding_alignment = SM_MAX(alignment_bits / 8, 1);
    facts->copy_alignment = 1;
    facts->fills_words = true;
    facts->handle_kinds = (cl->rules.dmabuf != SM_CL_DMABUF_NONE) << SM_HANDLE_DMABUF;
    facts->pins = cl->rules.pins;
    facts->touches_imports = cl->rules.touches_imports;
    facts->lanes_share_memory = cl->rules.lanes_share_memory;
    facts->has_copy_lanes = true;
    facts->frees_wait = cl->rules.has_cuda_context;
    facts->queue_depth = cl->rules.has_cuda_context ? CUDA_QUEUE_DEPTH : 0;
    facts->launches_exact = facts->launches_exact_indirect = true;
    learn_launch_limits(cl, facts);
    return SEAM_OK;
}
