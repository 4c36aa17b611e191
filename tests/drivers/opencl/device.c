// What the platform and the device say about themselves, and contexts on them.
#include "model.h"

#include <stdio.h>
#include <string.h>

#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, room, out, size_out)

enum {
    TEXT_SIZE = 1024,
    MAX_EXTENSIONS = 32
};

// Kernels are PoCL's to run, so every profile has its language extensions.
static const char language_extensions[] =
    "cl_khr_icd cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics "
    "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics "
    "cl_khr_local_int32_extended_atomics cl_khr_3d_image_writes cl_khr_fp64";

static const char *extensions(char text[TEXT_SIZE])
{
    snprintf(text, TEXT_SIZE, "%s %s", language_extensions,
             profile->extensions ? profile->extensions : "");
    return text;
}

static cl_int answer_extensions(size_t room, void *out, size_t *size_out)
{
    char text[TEXT_SIZE];
    extensions(text);
    return ANSWER_TEXT(text);
}

static cl_int answer_extension_versions(size_t room, void *out, size_t *size_out)
{
    if (profile->version < 30)
        return CL_INVALID_VALUE;
    cl_name_version list[MAX_EXTENSIONS] = {0};
    char text[TEXT_SIZE], *rest = NULL;
    size_t count = 0;
    extensions(text);
    for (char *name = strtok_r(text, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        bool revised = profile->arm_revision >= 12 && strstr(name, "cl_arm_import_memory");
        list[count].version = CL_MAKE_VERSION(1, revised ? 1 : 0, 0);
        snprintf(list[count++].name, sizeof list->name, "%s", name);
    }
    return answer(list, count * sizeof *list, room, out, size_out);
}

static cl_int answer_version(size_t room, void *out, size_t *size_out)
{
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "OpenCL %d.%d model", profile->version / 10, profile->version % 10);
    return ANSWER_TEXT(text);
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t room,
                                void *out, size_t *size_out)
{
    switch (name) {
    case CL_PLATFORM_NAME:
        return ANSWER_TEXT(profile->name);
    case CL_PLATFORM_VENDOR:
        return ANSWER_TEXT(profile->vendor);
    case CL_PLATFORM_VERSION:
        return answer_version(room, out, size_out);
    case CL_PLATFORM_EXTENSIONS:
        return answer_extensions(room, out, size_out);
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
        return answer_extension_versions(room, out, size_out);
    default:
        return pocl.clGetPlatformInfo(platform, name, room, out, size_out);
    }
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t room, void *out,
                              size_t *size_out)
{
    switch (name) {
    case CL_DEVICE_NAME:
        return ANSWER_TEXT(profile->name);
    case CL_DEVICE_VENDOR:
        return ANSWER_TEXT(profile->vendor);
    case CL_DEVICE_VENDOR_ID:
        return ANSWER(cl_uint, profile->vendor_id);
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_VERSION:
        return answer_version(room, out, size_out);
    case CL_DEVICE_NUMERIC_VERSION:
        return profile->version < 30 ? CL_INVALID_VALUE
                                     : ANSWER(cl_version, CL_MAKE_VERSION(3, 0, 0));
    case CL_DEVICE_EXTENSIONS:
        return answer_extensions(room, out, size_out);
    case CL_DEVICE_EXTENSIONS_WITH_VERSION:
        return answer_extension_versions(room, out, size_out);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN:
        return ANSWER(cl_uint, profile->sub_buffer_alignment * 8);
    case CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE:
        return ANSWER(cl_uint, CACHE_LINE);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(cl_bool, profile->unified);
    case CL_DEVICE_EXECUTION_CAPABILITIES:
        return ANSWER(cl_device_exec_capabilities, CL_EXEC_KERNEL);
    case CL_DEVICE_SVM_CAPABILITIES:
        return profile->version < 20 ? CL_INVALID_VALUE
                                     : ANSWER(cl_device_svm_capabilities, profile->svm);
    case CL_DEVICE_EXT_MEM_PADDING_IN_BYTES_QCOM:
        return profile->qcom_padding ? ANSWER(size_t, profile->qcom_padding) : CL_INVALID_VALUE;
    case CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR:
        return profile->external_memory ? ANSWER(cl_uint, CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR)
                                        : CL_INVALID_VALUE;
    case CL_DEVICE_PAGE_SIZE_QCOM:
        return profile->qcom_padding ? ANSWER(size_t, page_size()) : CL_INVALID_VALUE;
    default:
        return pocl.clGetDeviceInfo(device, name, room, out, size_out);
    }
}

static bool wants_gpu(cl_device_type type)
{
    return type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT);
}

static cl_int get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                             cl_device_id *devices, cl_uint *count)
{
    if (wants_gpu(type))
        return pocl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, room, devices, count);
    if (count)
        *count = 0;
    return CL_DEVICE_NOT_FOUND;
}

typedef void context_callback(const char *, const void *, size_t, void *);

static cl_context add_context(cl_context context)
{
    if (context)
        record_add(record_new(sizeof(struct context)), CONTEXT, context, NULL);
    return context;
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices, context_callback *callback,
                                 void *user, cl_int *status)
{
    return add_context(pocl.clCreateContext(properties, count, devices, callback, user, status));
}

static cl_context create_context_from_type(const cl_context_properties *properties,
                                           cl_device_type type, context_callback *callback,
                                           void *user, cl_int *status)
{
    if (!wants_gpu(type))
        return refuse(CL_DEVICE_NOT_FOUND, status);
    return add_context(
        pocl.clCreateContextFromType(properties, CL_DEVICE_TYPE_CPU, callback, user, status));
}

// PoCL's own extension functions stay hidden, as its extensions do.
static void *find_function(const char *name)
{
    if (profile->arm_revision && name && strcmp(name, "clImportMemoryARM") == 0)
        return (void *)(uintptr_t)import_arm;
    if (profile->external_memory && name &&
        strcmp(name, "clEnqueueAcquireExternalMemObjectsKHR") == 0)
        return (void *)(uintptr_t)acquire_external;
    if (profile->external_memory && name &&
        strcmp(name, "clEnqueueReleaseExternalMemObjectsKHR") == 0)
        return (void *)(uintptr_t)release_external;
    return NULL;
}

static void *find_platform_function(cl_platform_id platform, const char *name)
{
    return platform ? find_function(name) : NULL;
}

void install_device(cl_icd_dispatch *table)
{
    table->clGetPlatformInfo = get_platform_info;
    table->clGetDeviceInfo = get_device_info;
    table->clGetDeviceIDs = get_device_ids;
    table->clCreateContext = create_context;
    table->clCreateContextFromType = create_context_from_type;
    table->clGetExtensionFunctionAddress = find_function;
    table->clGetExtensionFunctionAddressForPlatform = find_platform_function;
}
