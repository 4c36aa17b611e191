// Learns what kernels take, and launches them.
#include "backends/cuda/module.h"

#include "backends/cuda/signature.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

// Not in every header that we build against. The height and the depth follow it.
#define REQUIRED_CLUSTER_WIDTH 11

typedef struct cuda_program {
    sm_program program;
    sm_cuda_entry found;
    bool has_all_local; // it has asked for more shared memory than a kernel gets by default
    size_t cluster[3];  // the groups in the cluster that the code fixes, else 0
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
        CUresult result = sm_cu.FuncGetParamInfo(program->found.function, i, &offset, &size);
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
        CUresult result = sm_cu.FuncGetAttribute(&groups, side, program->found.function);
        if (result == CUDA_ERROR_OUT_OF_MEMORY)
            return sm_cuda_failure(result, "load the kernel");
        program->cluster[axis] = result == CUDA_SUCCESS ? (size_t)groups : 0;
    }
    return SEAM_OK;
}

// The context is current.
static seam_status learn(const sm_cuda_device *device, sm_module *module,
                         const seam_kernel_desc *desc, cuda_program *program)
{
    SM_TRY(sm_cuda_find_entry(device, (sm_cuda_module *)module, desc, &program->found));
    int threads = 0, local_bytes = 0;
    CUresult result = sm_cu.FuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                             program->found.function);
    if (result == CUDA_SUCCESS)
        result = sm_cu.FuncGetAttribute(&local_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                        program->found.function);
    SM_TRY(sm_cuda_status(result, "load the kernel"));
    program->program.max_threads = (size_t)threads;
    program->program.local_bytes = (uint64_t)local_bytes;
    SM_TRY(read_cluster(program));
    return read_parameters(program);
}

seam_status sm_cuda_program_create(sm_driver *driver, sm_module *module,
                                   const seam_kernel_desc *desc, sm_program **out)
{
    size_t entry_size = strlen(desc->entry) + 1;
    cuda_program *program = calloc(1, sizeof *program + entry_size);
    if (!program)
        return sm_fail_memory("a kernel");
    memcpy(program->entry, desc->entry, entry_size);
    const sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_visit visit;
    seam_status status = sm_cuda_status(sm_cuda_enter(device, &visit), "use the context");
    if (status == SEAM_OK)
        status = learn(device, module, desc, program);
    sm_cuda_leave(&visit);
    if (status == SEAM_OK)
        *out = &program->program;
    else
        sm_cuda_program_free(driver, &program->program);
    return status;
}

void sm_cuda_program_free(sm_driver *driver, sm_program *program)
{
    (void)driver;
    free(((cuda_program *)program)->found.links);
    free(program);
}

seam_status sm_cuda_program_symbol(sm_driver *driver, sm_program *program, const char *name,
                                   sm_memory **out)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_range range;
    sm_cuda_visit visit;
    seam_status status = sm_cuda_status(sm_cuda_enter(device, &visit), "use the context");
    if (status == SEAM_OK)
        status = sm_cuda_find_variable((sm_cuda_module *)program->module,
                                       &((cuda_program *)program)->found, name, &range);
    if (status == SEAM_OK)
        status = sm_cuda_memory_over(device, range, out);
    sm_cuda_leave(&visit);
    return status;
}

void sm_cuda_launch_describe(sm_driver *driver, const sm_launch *launch, const sm_code *code,
                             seam_parameter *out)
{
    const sm_cuda_device *device = sm_cuda_device_of(driver);
    const cuda_program *program = (const cuda_program *)launch->program;
    sm_cuda_module *module = (sm_cuda_module *)launch->program->module;
    sm_cuda_target target = {device->attributes.major * 10 + device->attributes.minor, 0};
    sm_cu.DriverGetVersion(&target.driver_version);
    const char *exact = program->found.mangled ? program->found.mangled : program->entry;
    sm_mutex_lock(&module->base.lock);
    sm_cuda_signature_read(&module->signatures, code, target, program->entry, exact, out,
                           launch->count);
    sm_mutex_unlock(&module->base.lock);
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
        size_t size = operand->kind == SM_OPERAND_VALUE
                          ? operand->size
                          : sizeof(CUdeviceptr) + (operand->stride ? sizeof(uint64_t) : 0);
        if (size != program->parameter_sizes[i])
            return sm_fail(SEAM_ERROR_INVALID,
                           "argument %zu of kernel \"%s\" takes %zu bytes, but got %s of %zu. "
                           "Check the order and the types of the arguments.",
                           i, program->entry, program->parameter_sizes[i],
                           operand_names[operand->kind], size);
    }
    return SEAM_OK;
}

// A kernel must ask for what is above the default. It does so only if it needs to.
static seam_status check_local(const sm_cuda_device *device, cuda_program *program,
                               const sm_launch *launch)
{
    size_t own = (size_t)program->program.local_bytes, limit = device->driver.facts.max_local_bytes;
    if (own + launch->local_bytes > limit)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "the seam_local argument of kernel \"%s\" takes %zu bytes of local memory, "
                       "and the kernel's __shared__ variables take %zu. Together they are above "
                       "this device's limit of %zu. Use smaller groups.",
                       program->entry, launch->local_bytes, own, limit);
    if (own + launch->local_bytes <= (size_t)device->attributes.local_bytes ||
        program->has_all_local)
        return SEAM_OK;
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter(device, &visit);
    if (result == CUDA_SUCCESS)
        result = sm_cu.FuncSetAttribute(program->found.function,
                                        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        (int)(limit - own));
    sm_cuda_leave(&visit);
    program->has_all_local = result == CUDA_SUCCESS;
    return sm_cuda_status(result, "give the kernel more shared memory");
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
    cuda_program *program = (cuda_program *)launch->program;
    if (program->knows_parameters)
        SM_TRY(check_operands(program, launch));
    SM_TRY(check_local(sm_cuda_device_of(driver), program, launch));
    for (size_t i = 0; launch->samplers > 0 && i < launch->count; i++)
        if (launch->operands[i].is_sampled)
            SM_TRY(sm_cuda_image_prepare(driver, &launch->operands[i]));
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
            out->spans[i].address = operand->kind == SM_OPERAND_IMAGE
                                        ? sm_cuda_image_object(operand)
                                        : sm_cuda_address(operand->place);
            if (operand->stride)
                out->spans[i].count = operand->size / operand->stride;
            out->parameters[i] = &out->spans[i];
        }
    }
    out->node = (CUDA_KERNEL_NODE_PARAMS){
        .func = ((const cuda_program *)launch->program)->found.function,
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

bool sm_cuda_is_one_call(const sm_launch *launch)
{
    return ((const cuda_program *)launch->program)->found.link_count == 0;
}

static CUresult copy_variables(const sm_launch *launch, CUstream stream, bool inwards)
{
    const sm_cuda_entry *entry = &((const cuda_program *)launch->program)->found;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < entry->link_count && result == CUDA_SUCCESS; i++) {
        const sm_cuda_link *link = &entry->links[i];
        if (inwards)
            result = sm_cu.MemcpyDtoDAsync(link->own, link->first, link->size, stream);
        else if (!link->is_constant)
            result = sm_cu.MemcpyDtoDAsync(link->first, link->own, link->size, stream);
    }
    return result;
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
        result = copy_variables(launch, device->streams[SM_LANE_WORK], true);
    if (result == CUDA_SUCCESS)
        result = sm_cu.LaunchKernel(node->func, node->gridDimX, node->gridDimY, node->gridDimZ,
                                    node->blockDimX, node->blockDimY, node->blockDimZ,
                                    node->sharedMemBytes, device->streams[SM_LANE_WORK],
                                    node->kernelParams, NULL);
    seam_status status = sm_cuda_status(result, "launch the kernel");
    // The kernel will run, so its results must not be lost in silence.
    if (status == SEAM_OK &&
        sm_cuda_status(copy_variables(launch, device->streams[SM_LANE_WORK], false),
                       "copy a kernel's variables back") != SEAM_OK)
        status = SEAM_ERROR_DEVICE_LOST;
    sm_cuda_leave(&visit);
    return status;
}
