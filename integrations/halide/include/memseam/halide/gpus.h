// Part of memseam/halide.h: the hooks through which Halide's runtime gets memseam's context and
// queue, and what differs between the GPU APIs.
#ifndef MEMSEAM_HALIDE_GPUS_H
#define MEMSEAM_HALIDE_GPUS_H

#include <memseam/halide/threads.h>
#include <memseam/memseam.h>

#include <string.h>

#ifdef SEAM_HALIDE_OPENCL
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <HalideRuntimeOpenCL.h>
#include <memseam/opencl.h>
#endif
#ifdef SEAM_HALIDE_CUDA
#include <HalideRuntimeCuda.h>
#include <memseam/cuda.h>
#endif
#ifdef SEAM_HALIDE_METAL
#ifdef __OBJC__
#error "Define SEAM_HALIDE_IMPLEMENTATION in a C or C++ file, where Metal's objects are pointers."
#endif
#include <HalideRuntimeMetal.h>
#include <memseam/metal.h>
#endif

#if defined(SEAM_HALIDE_OPENCL) || defined(SEAM_HALIDE_CUDA) || defined(SEAM_HALIDE_METAL)
#define SM_HL_HAS_GPU
#endif

// Links a declaration to a symbol that Halide's headers do not declare.
#define SM_HL_TEXT(prefix) #prefix
#define SM_HL_PREFIX(prefix) SM_HL_TEXT(prefix)
// NOLINTNEXTLINE(bugprone-macro-parentheses): the two strings must stand side by side
#define SM_HL_SYMBOL(name) __asm__(SM_HL_PREFIX(__USER_LABEL_PREFIX__) name)

typedef struct sm_hl_gpu {
    const char *api;    // memseam's name for it, which is also Halide's target feature
    const char *driver; // the soname that memseam loads, if Halide looks for another
    bool by_address;    // a binding is an address, rather than an object and an offset
    bool commits;       // Halide commits command buffers of its own, which memseam must follow
    const struct halide_device_interface_t *(*device_interface)(void);
    seam_status (*find_queue)(seam_device *device, seam_scope *scope, void **context, void **queue);
    bool (*takes_offset)(const seam_binding *binding); // NULL if any aligned one will do
} sm_hl_gpu;

// What the hooks hand out to the threads that work for a call of ours.
static struct {
    const sm_hl_gpu *gpu; // NULL while nothing is lent
    seam_device *device;
    void *context, *queue;
    bool asked;
    bool has_lost_track; // of a command buffer
} sm_hl_lent;

#ifdef SM_HL_HAS_GPU
static bool sm_hl_is_lent(const char *api)
{
    return sm_hl_is_ours && sm_hl_lent.gpu && strcmp(sm_hl_lent.gpu->api, api) == 0;
}

// False for a direct call, which gets the context that Halide would have made without these hooks.
static bool sm_hl_lend(const char *api, void **context, void **queue)
{
    if (!sm_hl_is_lent(api))
        return false;
    __atomic_store_n(&sm_hl_lent.asked, true, __ATOMIC_RELAXED);
    *context = sm_hl_lent.context;
    *queue = sm_hl_lent.queue;
    return true;
}
#endif

#if defined(SEAM_HALIDE_OPENCL) || defined(SEAM_HALIDE_METAL)
// These two runtimes count on the hook to keep other threads out until the release.
static pthread_mutex_t sm_hl_context_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread bool sm_hl_holds_context;

// The context of direct calls. It lasts until the process ends.
typedef struct sm_hl_direct {
    int (*make)(void *user, void **context, void **queue);
    void *context, *queue;
} sm_hl_direct;

static int sm_hl_lend_locked(const char *api, sm_hl_direct *direct, void *user, bool create,
                             void **context, void **queue)
{
    pthread_mutex_lock(&sm_hl_context_lock);
    int error = 0;
    if (!sm_hl_lend(api, context, queue)) {
        if (create && !direct->queue &&
            (error = direct->make(user, &direct->context, &direct->queue)))
            direct->context = direct->queue = NULL;
        *context = direct->context;
        *queue = direct->queue;
    }
    sm_hl_holds_context = !error;
    if (error)
        pthread_mutex_unlock(&sm_hl_context_lock);
    return error;
}

// Halide sometimes releases a context that it failed to acquire.
static int sm_hl_take_back(void)
{
    if (sm_hl_holds_context)
        pthread_mutex_unlock(&sm_hl_context_lock);
    sm_hl_holds_context = false;
    return 0;
}
#endif

#ifdef __cplusplus
extern "C" {
#endif

#ifdef SEAM_HALIDE_OPENCL
int sm_hl_make_opencl(void *user, void **context, void **queue)
    SM_HL_SYMBOL("_ZN6Halide7Runtime8Internal6OpenCL21create_opencl_contextEPvPP11_cl_contextPP17_"
                 "cl_command_queue");

int halide_acquire_cl_context(void *user, void **context, void **queue, bool create)
{
    static sm_hl_direct direct = {sm_hl_make_opencl, NULL, NULL};
    return sm_hl_lend_locked("opencl", &direct, user, create, context, queue);
}

int halide_release_cl_context(void *user)
{
    (void)user;
    return sm_hl_take_back();
}

static seam_status sm_hl_opencl(seam_device *device, seam_scope *scope, void **context,
                                void **queue)
{
    (void)scope;
    seam_opencl_native native;
    seam_status status = seam_opencl_device_native(device, &native);
    *context = native.context;
    *queue = native.queue;
    return status;
}

void *halide_opencl_get_symbol(void *user, const char *name);

// Halide makes a writable sub-buffer of an offset. There are none of a sub-buffer, of read-only
// memory or of some Mali imports, and only trying tells.
static bool sm_hl_opencl_takes_offset(const seam_binding *binding)
{
    void *symbols[] = {halide_opencl_get_symbol(NULL, "clCreateSubBuffer"),
                       halide_opencl_get_symbol(NULL, "clReleaseMemObject")};
    __typeof__(&clCreateSubBuffer) create;
    __typeof__(&clReleaseMemObject) release;
    memcpy(&create, &symbols[0], sizeof create);
    memcpy(&release, &symbols[1], sizeof release);
    cl_buffer_region region = {(size_t)binding->offset, (size_t)binding->size};
    cl_mem part = create(seam_opencl_mem(binding), CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION,
                         &region, NULL);
    return part && release(part) == CL_SUCCESS;
}
#endif

#ifdef SEAM_HALIDE_CUDA
int sm_hl_own_cuda(void *user, void **context, bool create)
    SM_HL_SYMBOL("halide_default_cuda_acquire_context");

int halide_cuda_acquire_context(void *user, void **context, bool create)
{
    void *stream;
    return sm_hl_lend("cuda", context, &stream) ? 0 : sm_hl_own_cuda(user, context, create);
}

int halide_cuda_release_context(void *user)
{
    (void)user;
    return 0;
}

int halide_cuda_get_stream(void *user, void *context, void **stream)
{
    (void)user;
    if (!sm_hl_lend("cuda", &context, stream))
        *stream = NULL;
    return 0;
}

static seam_status sm_hl_cuda(seam_device *device, seam_scope *scope, void **context, void **queue)
{
    struct CUctx_st *native = NULL;
    struct CUstream_st *stream = NULL;
    seam_status status = seam_cuda_device_native(device, &native);
    if (status == SEAM_OK)
        status = seam_cuda_scope_stream(scope, &stream);
    *context = native;
    *queue = stream;
    return status;
}
#endif

#ifdef SEAM_HALIDE_METAL
// Halide's runtime links against these three.
void *sm_hl_default_metal(void) SM_HL_SYMBOL("MTLCreateSystemDefaultDevice");
void *sm_hl_selector(const char *name) SM_HL_SYMBOL("sel_getUid");
void *sm_hl_send(void *object, void *selector, void *argument) SM_HL_SYMBOL("objc_msgSend");

static int sm_hl_make_metal(void *user, void **device, void **queue)
{
    if ((*device = sm_hl_default_metal()) &&
        (*queue = sm_hl_send(*device, sm_hl_selector("newCommandQueue"), NULL)))
        return 0;
    halide_error(user, "Metal gives no default device, or no queue on it.");
    return halide_error_code_generic_error;
}

// Halide commits each of its command buffers through one weak function, whose name has changed
// once. An empty scope makes memseam follow the command buffer, so that its failure fails a wait.
void sm_hl_commit(void *command_buffer) SM_HL_SYMBOL(
    "_ZN6Halide7Runtime8Internal5Metal21commit_command_bufferEP27halide_metal_command_buffer");
void sm_hl_commit_older(void *command_buffer) SM_HL_SYMBOL(
    "_ZN6Halide7Runtime8Internal5Metal21commit_command_bufferEPNS2_18mtl_command_bufferE");

void sm_hl_commit(void *command_buffer)
{
    seam_scope *scope;
    if (command_buffer && sm_hl_is_lent("metal") &&
        (seam_metal_encode_begin(sm_hl_lent.device, command_buffer, &scope) != SEAM_OK ||
         seam_metal_encode_end(scope, NULL) != SEAM_OK))
        __atomic_store_n(&sm_hl_lent.has_lost_track, true, __ATOMIC_RELAXED);
    sm_hl_send(command_buffer, sm_hl_selector("commit"), NULL);
}

void sm_hl_commit_older(void *command_buffer)
{
    sm_hl_commit(command_buffer);
}

// The older completion handler only logs the error, and then releases it once too often.
void sm_hl_add_older_handler(void *command_buffer, void *block)
    SM_HL_SYMBOL("_ZN6Halide7Runtime8Internal5Metal36add_command_buffer_completed_handlerEPNS2_"
                 "18mtl_command_bufferEPNS2_46command_buffer_completed_handler_block_literalE");

void sm_hl_add_older_handler(void *command_buffer, void *block)
{
    if (!sm_hl_is_lent("metal"))
        sm_hl_send(command_buffer, sm_hl_selector("addCompletedHandler:"), block);
}

int halide_metal_acquire_context(void *user_context, struct halide_metal_device **device_ret,
                                 struct halide_metal_command_queue **queue_ret, bool create)
{
    static sm_hl_direct direct = {sm_hl_make_metal, NULL, NULL};
    void *device, *queue;
    int error = sm_hl_lend_locked("metal", &direct, user_context, create, &device, &queue);
    *device_ret = (struct halide_metal_device *)device;
    *queue_ret = (struct halide_metal_command_queue *)queue;
    return error;
}

int halide_metal_release_context(void *user_context)
{
    (void)user_context;
    return sm_hl_take_back();
}

// Halide commits command buffers of its own. They follow the work that opening the scope
// committed, and precede the scope's command buffer.
static seam_status sm_hl_metal(seam_device *device, seam_scope *scope, void **context, void **queue)
{
    (void)scope;
    *context = seam_metal_device_native(device);
    *queue = seam_metal_device_queue(device);
    return *queue ? SEAM_OK : SEAM_ERROR_INVALID;
}
#endif

#ifdef __cplusplus
}
#endif

static const sm_hl_gpu sm_hl_gpus[] = {
#ifdef SEAM_HALIDE_OPENCL
    {"opencl", "libOpenCL.so.1", false, false, halide_opencl_device_interface, sm_hl_opencl,
     sm_hl_opencl_takes_offset},
#endif
#ifdef SEAM_HALIDE_CUDA
    {"cuda", "libcuda.so.1", true, false, halide_cuda_device_interface, sm_hl_cuda, NULL},
#endif
#ifdef SEAM_HALIDE_METAL
    {"metal", NULL, false, true, halide_metal_device_interface, sm_hl_metal, NULL},
#endif
    {NULL, NULL, false, false, NULL, NULL, NULL},
};

static const sm_hl_gpu *sm_hl_gpu_of(const seam_device *device)
{
    for (const sm_hl_gpu *gpu = sm_hl_gpus; gpu->api; gpu++)
        if (strcmp(gpu->api, seam_device_api(device)) == 0)
            return gpu;
    return NULL;
}

// Halide's kernels use vector loads. Memory shared through system SVM has no cl_mem at all.
static bool sm_hl_can_bind(const sm_hl_gpu *gpu, const seam_device *device,
                           const seam_binding *binding)
{
    if (gpu->by_address)
        return binding->address % 16 == 0;
    return binding->handle && binding->offset % 16 == 0 && binding->offset <= INT32_MAX &&
           binding->offset % seam_device_limit(device, SEAM_LIMIT_BINDING_ALIGNMENT) == 0 &&
           (!binding->offset || !gpu->takes_offset || gpu->takes_offset(binding));
}

// Gives `buffer` a device handle that owns nothing. Halide wraps only whole objects, so an offset
// is a crop of the object's bytes; the crop holds a reference of its own to the object.
static int sm_hl_attach(const sm_hl_gpu *gpu, const seam_binding *binding,
                        struct halide_buffer_t *buffer)
{
    const struct halide_device_interface_t *api = gpu->device_interface();
    if (gpu->by_address)
        return halide_device_wrap_native(NULL, buffer, binding->address, api);

    struct halide_dimension_t all = {0, INT32_MAX, 1, 0};
    struct halide_dimension_t rest = {(int32_t)binding->offset, 1, 1, 0};
    struct halide_buffer_t object = *buffer;
    object.type.bits = 8;
    object.dimensions = 1;
    struct halide_buffer_t crop = object;
    object.dim = &all;
    crop.dim = &rest;
    int error = halide_device_wrap_native(NULL, &object, binding->handle, api);
    if (error)
        return error;
    error = halide_device_crop(NULL, &object, &crop);
    halide_device_detach_native(NULL, &object);
    if (!error) {
        buffer->device = crop.device;
        buffer->device_interface = crop.device_interface;
    }
    return error;
}

static void sm_hl_detach(const sm_hl_gpu *gpu, struct halide_buffer_t *buffer)
{
    if (buffer->device && gpu->by_address)
        halide_device_detach_native(NULL, buffer);
    else if (buffer->device)
        halide_device_release_crop(NULL, buffer);
}

#endif
