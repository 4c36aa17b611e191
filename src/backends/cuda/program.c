// Loads kernels from a cubin, PTX or source, and launches them.
#include "backends/cuda/compiler.h"
#include "backends/cuda/cubin.h"
#include "backends/cuda/device.h"

#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

// Not in every header that we build against. The height and the depth follow it.
#define REQUIRED_CLUSTER_WIDTH 11

typedef struct cuda_program {
    sm_program program;
    CUmodule module;
    CUfunction function;
    size_t own_local_bytes; // in the __shared__ variables that it declares
    size_t cluster[3];      // the groups in the cluster that the code fixes, else 0
    bool knows_parameters;
    size_t parameter_count;
    size_t parameter_sizes[SM_MAX_ARGUMENTS];
    char entry[]; // for messages
} cuda_program;

// ---- Loading -----------------------------------------------------------------------------------

// The driver tells the count only by refusing the index after the last.
static seam_status read_parameters(cuda_program *program)
{
    if (!sm_cu.FuncGetParamInfo)
        return SEAM_OK;
    for (size_t i = 0;; i++) {
        size_t offset, size;
        CUresult result = sm_cu.FuncGetParamInfo(program->function, i, &offset, &size);
        if (result == CUDA_ERROR_OUT_OF_MEMORY)
            return sm_cuda_failure(result, "load the kernel");
        if (result != CUDA_SUCCESS) {
            program->knows_parameters = result == CUDA_ERROR_INVALID_VALUE;
            program->parameter_count = i;
            return SEAM_OK;
        }
        if (i == SM_MAX_ARGUMENTS)
            return sm_fail(SEAM_ERROR_LIMIT,
                           "kernel \"%s\" takes more than %d arguments. Pass values in a struct.",
                           program->entry, SM_MAX_ARGUMENTS);
        program->parameter_sizes[i] = size;
    }
}

// Drivers before CUDA 11.8 have no clusters, and refuse the question.
static seam_status read_cluster(cuda_program *program)
{
    for (int axis = 0; axis < 3; axis++) {
        int groups = 0;
        CUfunction_attribute side = (CUfunction_attribute)(REQUIRED_CLUSTER_WIDTH + axis);
        CUresult result = sm_cu.FuncGetAttribute(&groups, side, program->function);
        if (result == CUDA_ERROR_OUT_OF_MEMORY)
            return sm_cuda_failure(result, "load the kernel");
        program->cluster[axis] = result == CUDA_SUCCESS ? (size_t)groups : 0;
    }
    return SEAM_OK;
}

static seam_status find_entry(cuda_program *program, const char *form)
{
    CUresult result = sm_cu.ModuleGetFunction(&program->function, program->module, program->entry);
    if (result == CUDA_ERROR_NOT_FOUND)
        return sm_fail(SEAM_ERROR_COMPILE,
                       "the %s has no kernel \"%s\". Check the name, and declare the function "
                       "extern \"C\" __global__.",
                       form, program->entry);
    int threads = 0, local_bytes = 0;
    if (result == CUDA_SUCCESS)
        result = sm_cu.FuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                        program->function);
    if (result == CUDA_SUCCESS)
        result = sm_cu.FuncGetAttribute(&local_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                        program->function);
    SM_TRY(sm_cuda_status(result, "load the kernel"));
    program->program.max_threads = (size_t)threads;
    program->own_local_bytes = (size_t)local_bytes;
    SM_TRY(read_cluster(program));
    return read_parameters(program);
}

// The context is current.
static seam_status load_module(cuda_program *program, const void *image, const char *form)
{
    char log[4096] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(uintptr_t)(sizeof log - 1)};
    CUresult result =
        sm_cu.ModuleLoadDataEx(&program->module, image, SM_COUNT(options), options, values);
    if (result != CUDA_SUCCESS) {
        seam_status status = sm_cuda_failure(result, "load it");
        return sm_fail(status == SEAM_ERROR_DRIVER ? SEAM_ERROR_COMPILE : status,
                       "the %s of kernel \"%s\" is refused. %s%s%s", form, program->entry,
                       seam_last_error(), log[0] ? "\n" : "", log);
    }
    seam_status status = find_entry(program, form);
    if (status != SEAM_OK)
        sm_cu.ModuleUnload(program->module);
    return status;
}

static seam_status load_image(const sm_cuda_device *device, cuda_program *program,
                              const void *image, const char *form)
{
    sm_cuda_visit visit;
    seam_status status = sm_cuda_status(sm_cuda_enter(device, &visit), "use the context");
    if (status == SEAM_OK)
        status = load_module(program, image, form);
    sm_cuda_leave(&visit);
    return status;
}

static seam_status from_cubin(const sm_cuda_device *device, const seam_kernel_desc *desc,
                              cuda_program *program)
{
    if (!sm_cubin_is_whole(desc->cubin, desc->cubin_size))
        return sm_fail(SEAM_ERROR_COMPILE,
                       "the %zu bytes given for kernel \"%s\" are not a whole cubin or fatbin. "
                       "Check cubin_size.",
                       desc->cubin_size, desc->entry);
    // The driver reads the headers in place, and an embedded array of bytes may lie anywhere.
    void *aligned = malloc(desc->cubin_size);
    if (!aligned)
        return sm_fail_memory("a cubin");
    memcpy(aligned, desc->cubin, desc->cubin_size);
    seam_status status = load_image(device, program, aligned, "cubin");
    free(aligned);
    return status;
}

static seam_status from_ptx(const sm_cuda_device *device, const seam_kernel_desc *desc,
                            cuda_program *program)
{
    return load_image(device, program, desc->ptx, "PTX");
}

static seam_status from_source(const sm_cuda_device *device, const seam_kernel_desc *desc,
                               cuda_program *program)
{
    sm_cuda_target target = {device->attributes.major * 10 + device->attributes.minor, 0};
    SM_TRY(sm_cuda_status(sm_cu.DriverGetVersion(&target.driver_version), "tell its version"));
    char *image;
    size_t size;
    SM_TRY(sm_cuda_compile(desc, target, &image, &size));
    seam_status status = load_image(device, program, image, "compiled source");
    free(image);
    return status;
}

// A form that does not load, such as a cubin for another GPU, gives way to the next.
static seam_status load_first(const sm_cuda_device *device, const seam_kernel_desc *desc,
                              cuda_program *program)
{
    const struct {
        const void *code;
        seam_status (*load)(const sm_cuda_device *, const seam_kernel_desc *, cuda_program *);
    } forms[] = {{desc->cubin, from_cubin}, {desc->ptx, from_ptx}, {desc->cuda, from_source}};

    sm_failure first = {0};
    seam_status status = SEAM_OK;
    for (size_t i = 0; i < SM_COUNT(forms); i++) {
        if (!forms[i].code)
            continue;
        status = forms[i].load(device, desc, program);
        if (status == SEAM_OK || status == SEAM_ERROR_DEVICE_LOST || status == SEAM_ERROR_NO_MEMORY)
            return status;
        if (first.status != SEAM_OK)
            sm_error_set("%s\nBefore that, %s", seam_last_error(), first.message);
        sm_failure_keep(&first, status);
    }
    if (status == SEAM_OK)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "kernel \"%s\" has no code for CUDA. Set its cuda, ptx or cubin field.",
                       desc->entry);
    return status;
}

seam_status sm_cuda_program_create(sm_driver *driver, const seam_kernel_desc *desc,
                                   sm_program **out)
{
    size_t entry_size = strlen(desc->entry) + 1;
    cuda_program *program = calloc(1, sizeof *program + entry_size);
    if (!program)
        return sm_fail_memory("a kernel");
    memcpy(program->entry, desc->entry, entry_size);
    seam_status status = load_first(sm_cuda_device_of(driver), desc, program);
    if (status == SEAM_OK)
        *out = &program->program;
    else
        free(program);
    return status;
}

void sm_cuda_program_free(sm_driver *driver, sm_program *program)
{
    sm_cuda_visit visit;
    if (sm_cuda_enter(sm_cuda_device_of(driver), &visit) == CUDA_SUCCESS)
        sm_cu.ModuleUnload(((cuda_program *)program)->module);
    sm_cuda_leave(&visit);
    free(program);
}

// ---- Launching ---------------------------------------------------------------------------------

static const char *const operand_names[] = {
    [SM_OPERAND_MEMORY] = "a span, which is a pointer",
    [SM_OPERAND_IMAGE] = "an image, which is a handle",
    [SM_OPERAND_VALUE] = "a value",
};

// The driver reads as many parameters, and as many bytes of each, as the kernel declares.
static seam_status check_operands(const cuda_program *program, const sm_launch *launch)
{
    if (launch->count != program->parameter_count)
        return sm_fail(SEAM_ERROR_INVALID, "kernel \"%s\" takes %zu arguments, but got %zu.",
                       program->entry, program->parameter_count, launch->count);
    for (size_t i = 0; i < launch->count; i++) {
        const sm_operand *operand = &launch->operands[i];
        size_t size = operand->kind == SM_OPERAND_VALUE ? operand->size : sizeof(CUdeviceptr);
        if (size != program->parameter_sizes[i])
            return sm_fail(SEAM_ERROR_INVALID,
                           "argument %zu of kernel \"%s\" takes %zu bytes, but got %s of %zu. "
                           "Check the order and the types of the arguments.",
                           i, program->entry, program->parameter_sizes[i],
                           operand_names[operand->kind], size);
    }
    return SEAM_OK;
}

static seam_status check_local(const cuda_program *program, const sm_launch *launch, size_t limit)
{
    if (program->own_local_bytes + launch->local_bytes <= limit)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_LIMIT,
                   "the seam_local argument of kernel \"%s\" takes %zu bytes of local memory, and "
                   "the kernel's __shared__ variables take %zu. Together they are above this "
                   "device's limit of %zu. Use smaller groups.",
                   program->entry, launch->local_bytes, program->own_local_bytes, limit);
}

static seam_status check_cluster(const cuda_program *program, const sm_launch *launch)
{
    for (size_t axis = 0; axis < 3 && !launch->indirect.memory; axis++) {
        size_t groups = launch->groups[axis], cluster = program->cluster[axis];
        if (cluster > 1 && groups % cluster != 0)
            return sm_fail(SEAM_ERROR_INVALID,
                           "kernel \"%s\" has clusters of %zu groups along %c, but the grid has "
                           "%zu. Round the grid up to whole clusters.",
                           program->entry, cluster, "xyz"[axis], groups);
    }
    return SEAM_OK;
}

seam_status sm_cuda_launch_check(sm_driver *driver, const sm_launch *launch)
{
    const cuda_program *program = (const cuda_program *)launch->program;
    if (program->knows_parameters)
        SM_TRY(check_operands(program, launch));
    SM_TRY(check_local(program, launch, driver->facts.max_local_bytes));
    SM_TRY(check_cluster(program, launch));
    return sm_cuda_check_work_lane(sm_cuda_device_of(driver), "launch the kernel");
}

void sm_cuda_describe(const sm_launch *launch, sm_cuda_call *out)
{
    for (size_t i = 0; i < launch->count; i++) {
        const sm_operand *operand = &launch->operands[i];
        if (operand->kind == SM_OPERAND_VALUE) {
            out->parameters[i] = (void *)operand->value;
        } else {
            out->addresses[i] = operand->kind == SM_OPERAND_IMAGE ? sm_cuda_image_object(operand)
                                                                  : sm_cuda_address(operand->place);
            out->parameters[i] = &out->addresses[i];
        }
    }
    out->node = (CUDA_KERNEL_NODE_PARAMS){
        .func = ((const cuda_program *)launch->program)->function,
        .gridDimX = (unsigned)launch->groups[0],
        .gridDimY = (unsigned)launch->groups[1],
        .gridDimZ = (unsigned)launch->groups[2],
        .blockDimX = launch->group[0],
        .blockDimY = launch->group[1],
        .blockDimZ = launch->group[2],
        .sharedMemBytes = (unsigned)launch->local_bytes,
        .kernelParams = launch->count > 0 ? out->parameters : NULL,
    };
}

seam_status sm_cuda_launch(sm_driver *driver, const sm_launch *launch)
{
    sm_cuda_call call;
    sm_cuda_describe(launch, &call);
    const CUDA_KERNEL_NODE_PARAMS *node = &call.node;

    const sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter_lane(device, SM_LANE_WORK, &visit);
    if (result == CUDA_SUCCESS)
        result = sm_cu.LaunchKernel(node->func, node->gridDimX, node->gridDimY, node->gridDimZ,
                                    node->blockDimX, node->blockDimY, node->blockDimZ,
                                    node->sharedMemBytes, device->streams[SM_LANE_WORK],
                                    node->kernelParams, NULL);
    sm_cuda_leave(&visit);
    return sm_cuda_status(result, "launch the kernel");
}
