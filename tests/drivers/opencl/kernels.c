// Programs and kernels. A launch counts as writing each pointer that is neither const in the
// kernel's signature nor to read-only memory.
#include "model.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct parameter {
    bool is_value, is_const;
    size_t alignment;
    cl_mem buffer;
    const void *svm;
};

struct kernel {
    struct object object;
    char name[96];
    struct parameter parameters[MAX_ARGUMENTS];
};

typedef void build_callback(cl_program, void *);

static atomic_size_t builds;
static atomic_bool parameters_are_hidden;

size_t count_builds(void)
{
    return builds;
}

void hide_parameters(bool hidden)
{
    parameters_are_hidden = hidden;
}

static cl_int parameter_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room,
                             void *out, size_t *size_out)
{
    return parameters_are_hidden
               ? CL_KERNEL_ARG_INFO_NOT_AVAILABLE
               : pocl.clGetKernelArgInfo(kernel, index, name, room, out, size_out);
}

static cl_program add_program(cl_program program, cl_context context)
{
    if (program)
        record_add(record_new(sizeof(struct object)), PROGRAM, program,
                   record_get(CONTEXT, context));
    return program;
}

static cl_program from_source(cl_context context, cl_uint count, const char **texts,
                              const size_t *sizes, cl_int *status)
{
    return add_program(pocl.clCreateProgramWithSource(context, count, texts, sizes, status),
                       context);
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                              const size_t *sizes, const unsigned char **binaries, cl_int *statuses,
                              cl_int *status)
{
    return add_program(
        pocl.clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses, status),
        context);
}

static cl_program from_il(cl_context context, const void *il, size_t size, cl_int *status)
{
    require_version(21, "clCreateProgramWithIL");
    return add_program(pocl.clCreateProgramWithIL(context, il, size, status), context);
}

static cl_program link_program(cl_context context, cl_uint device_count,
                               const cl_device_id *devices, const char *options, cl_uint count,
                               const cl_program *programs, build_callback *callback, void *user,
                               cl_int *status)
{
    return add_program(pocl.clLinkProgram(context, device_count, devices, options, count, programs,
                                          callback, user, status),
                       context);
}

// Given any options, PoCL describes parameters only if asked to. The options are part of the key to
// its cache, so those that ask already stay as they are.
static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *devices,
                            const char *options, build_callback *callback, void *user)
{
    static const char describing[] = "-cl-kernel-arg-info";
    builds++;
    if (options && strstr(options, describing))
        return pocl.clBuildProgram(program, count, devices, options, callback, user);
    char *all = NULL;
    if (asprintf(&all, "%s %s", options ? options : "", describing) < 0)
        return CL_OUT_OF_HOST_MEMORY;
    cl_int status = pocl.clBuildProgram(program, count, devices, all, callback, user);
    free(all);
    return status;
}

// Of a type such as "float4*"; 1 for one that is not built in.
static size_t alignment_of(const char *type)
{
    static const struct {
        const char *name;
        size_t size;
    } scalars[] = {{"char", 1},  {"short", 2}, {"half", 2},  {"int", 4},
                   {"float", 4}, {"long", 8},  {"double", 8}};
    type += type[0] == 'u';
    for (size_t i = 0; i < sizeof scalars / sizeof *scalars; i++) {
        size_t length = strlen(scalars[i].name);
        if (strncmp(type, scalars[i].name, length) != 0)
            continue;
        char *rest = NULL;
        size_t width = strtoul(type + length, &rest, 10);
        if (*rest == '*')
            return scalars[i].size * (width == 3 ? 4 : width ? width : 1);
    }
    return 1;
}

static struct parameter describe(cl_kernel kernel, cl_uint index)
{
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_access_qualifier access = 0;
    cl_kernel_arg_type_qualifier qualifiers = 0;
    char type[64] = "";
    pocl.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                            NULL);
    pocl.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access, &access,
                            NULL);
    pocl.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers,
                            &qualifiers, NULL);
    pocl.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL);
    return (struct parameter){
        .is_value = space == CL_KERNEL_ARG_ADDRESS_PRIVATE,
        .is_const = space == CL_KERNEL_ARG_ADDRESS_CONSTANT ||
                    access == CL_KERNEL_ARG_ACCESS_READ_ONLY ||
                    (qualifiers & CL_KERNEL_ARG_TYPE_CONST),
        .alignment = alignment_of(type),
    };
}

static cl_kernel add_kernel(cl_kernel handle, cl_program program)
{
    if (!handle)
        return NULL;
    struct kernel *kernel = record_new(sizeof *kernel);
    char name[80] = "";
    cl_uint count = 0;
    pocl.clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    pocl.clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (count > MAX_ARGUMENTS)
        broken("model", "kernel %s has more than %d parameters", name, MAX_ARGUMENTS);
    snprintf(kernel->name, sizeof kernel->name, "kernel %s", name);
    for (cl_uint i = 0; i < count; i++)
        kernel->parameters[i] = describe(handle, i);
    record_add(&kernel->object, KERNEL, handle, record_get(PROGRAM, program));
    return handle;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status)
{
    return add_kernel(pocl.clCreateKernel(program, name, status), program);
}

static cl_int create_kernels(cl_program program, cl_uint room, cl_kernel *kernels,
                             cl_uint *count_out)
{
    cl_uint count = 0;
    cl_int status = pocl.clCreateKernelsInProgram(program, room, kernels, &count);
    for (cl_uint i = 0; status == CL_SUCCESS && kernels && i < count; i++)
        add_kernel(kernels[i], program);
    if (count_out)
        *count_out = count;
    return status;
}

static cl_kernel clone_kernel(cl_kernel source, cl_int *status)
{
    require_version(21, "clCloneKernel");
    const struct kernel *original = record_get(KERNEL, source);
    cl_kernel handle = pocl.clCloneKernel(source, status);
    if (handle) {
        struct kernel *kernel = record_new(sizeof *kernel);
        *kernel = *original;
        record_add(&kernel->object, KERNEL, handle, original->object.parent);
    }
    return handle;
}

static cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value)
{
    struct kernel *kernel = record_get(KERNEL, handle);
    cl_int status = pocl.clSetKernelArg(handle, index, size, value);
    if (status != CL_SUCCESS)
        return status;
    struct parameter *parameter = &kernel->parameters[index];
    cl_mem buffer = NULL;
    if (value && size == sizeof(cl_mem) && !parameter->is_value)
        memcpy(&buffer, value, size);
    parameter->buffer = record_find(MEMORY, buffer) ? buffer : NULL;
    parameter->svm = NULL;
    return CL_SUCCESS;
}

static cl_int set_svm_argument(cl_kernel handle, cl_uint index, const void *pointer)
{
    require_version(20, "clSetKernelArgSVMPointer");
    struct kernel *kernel = record_get(KERNEL, handle);
    if (!profile->svm)
        return CL_INVALID_OPERATION;
    cl_int status =
        pocl.clSetKernelArgSVMPointer(handle, index, svm_on_device(svm_find(pointer), pointer));
    if (status == CL_SUCCESS) {
        kernel->parameters[index].buffer = NULL;
        kernel->parameters[index].svm = pointer;
    }
    return status;
}

static void use_argument(struct command *c, const struct parameter *parameter, unsigned index)
{
    uintptr_t address = (uintptr_t)parameter->svm;
    struct memory *memory =
        address ? svm_find(parameter->svm) : record_get(MEMORY, parameter->buffer);
    if (address && !memory && !(profile->svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM))
        broken("svm-pointer",
               "argument %u of %s, %p, is not from clSVMAlloc, and the device has "
               "no system SVM",
               index, c->name, parameter->svm);
    if (memory && memory->root->borrowed)
        address = (uintptr_t)memory->root->host + memory->range.start;
    if (address % parameter->alignment)
        broken("pointer-alignment",
               "argument %u of %s is at %p, and its type needs a multiple of %zu", index, c->name,
               (void *)address, parameter->alignment);
    if (memory)
        c->uses[c->use_count++] =
            (struct use){memory, !parameter->is_const && !(memory->flags & CL_MEM_READ_ONLY)};
}

static cl_int launch(cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
                     const size_t *offset, const size_t *grid, const size_t *group, WAIT_PARAMETERS)
{
    const struct kernel *kernel = record_get(KERNEL, handle);
    if (!kernel)
        return CL_INVALID_KERNEL;
    struct command c = COMMAND(kernel->name);
    for (unsigned i = 0; i < MAX_ARGUMENTS; i++)
        if (kernel->parameters[i].buffer || kernel->parameters[i].svm)
            use_argument(&c, &kernel->parameters[i], i);
    if (command_begin(&c))
        c.status = pocl.clEnqueueNDRangeKernel(queue, handle, dimensions, offset, grid, group,
                                               wait_count, waits, &c.event);
    return command_end(&c);
}

static cl_int launch_one(cl_command_queue queue, cl_kernel kernel, WAIT_PARAMETERS)
{
    const size_t one = 1;
    return launch(queue, kernel, 1, NULL, &one, &one, wait_count, waits, event);
}

void install_kernels(cl_icd_dispatch *table)
{
    table->clCreateProgramWithSource = from_source;
    table->clCreateProgramWithBinary = from_binary;
    table->clCreateProgramWithIL = from_il;
    table->clLinkProgram = link_program;
    table->clBuildProgram = build_program;
    table->clCreateKernel = create_kernel;
    table->clCreateKernelsInProgram = create_kernels;
    table->clGetKernelArgInfo = parameter_info;
    table->clCloneKernel = clone_kernel;
    table->clSetKernelArg = set_argument;
    table->clSetKernelArgSVMPointer = set_svm_argument;
    table->clEnqueueNDRangeKernel = launch;
    table->clEnqueueTask = launch_one;
}
