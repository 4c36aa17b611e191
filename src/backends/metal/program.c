// Makes compute pipelines from a metallib, from source or from the caller's own objects.
#include "backends/metal/driver.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdatomic.h>
#include <stdlib.h>

// ---- Function constants ------------------------------------------------------------------------

static seam_status set_constant(id values, id declared, const seam_kernel_desc *desc)
{
    const char *name = sm_metal_text(SM_GET(declared, name));
    NSUInteger index = SM_GET(declared, index), type = (NSUInteger)SM_GET(declared, type);
    const seam_constant *given = NULL;
    for (size_t i = 0; i < desc->constant_count; i++)
        given = desc->constants[i].id == index ? &desc->constants[i] : given;
    if (!given && SM_GET(declared, is_required))
        return sm_fail(SEAM_ERROR_INVALID,
                       "kernel \"%s\" needs a value for the function constant \"%s\". Add id %lu "
                       "to .constants.",
                       desc->entry, name, index);
    if (!given)
        return SEAM_OK;
    seam_type wanted = sm_metal_type(type);
    size_t size = wanted.size, unpadded = (size_t)wanted.lanes * wanted.width;
    bool is_bool = type == MTLDataTypeBool;
    if (given->size != size && given->size != unpadded && !(is_bool && given->size == 4))
        return sm_fail(SEAM_ERROR_INVALID,
                       "the constant with id %lu has %zu bytes, but \"%s\" has %zu. Pass a value "
                       "of the kernel's type.",
                       index, given->size, name, size);
    _Alignas(32) unsigned char bytes[32] = {0};
    for (size_t i = 0; i < given->size; i++)
        bytes[i] = ((const unsigned char *)given->data)[i];
    if (is_bool)
        bytes[0] = !sm_is_zero(bytes, 0, given->size);
    SM_SEND(values, set_constant, bytes, type, index);
    return SEAM_OK;
}

// Metal aborts on a function that has constants and was not specialised, optional ones too.
static seam_status specialize(id library, id name, id constants, const seam_kernel_desc *desc,
                              id *out)
{
    id values = SM_GET(sm_objc.constant_values_class, create), error = NULL;
    id list = SM_GET(constants, all_values);
    seam_status status = SEAM_OK;
    for (size_t i = 0; i < SM_GET(list, count) && status == SEAM_OK; i++)
        status = set_constant(values, SM_SEND(list, object_at, i), desc);
    if (status == SEAM_OK && !(*out = SM_SEND(library, new_specialized, name, values, &error)))
        status = sm_fail(SEAM_ERROR_COMPILE, "Metal does not specialize \"%s\": %s", desc->entry,
                         sm_metal_error_text(error));
    SM_GET(values, release);
    return status;
}

// ---- Pipelines ---------------------------------------------------------------------------------

static seam_status find_kernel(id library, const seam_kernel_desc *desc, id *out)
{
    id name;
    SM_TRY(sm_metal_make_string(desc->entry, "entry", &name));
    id function = SM_SEND(library, new_function, name);
    id constants = SM_GET(function, function_constants);
    seam_status status = SEAM_OK;
    if (SM_GET(function, function_type) != MTLFunctionTypeKernel)
        status =
            sm_fail(SEAM_ERROR_COMPILE, "the Metal code has no kernel named \"%s\".", desc->entry);
    else if (SM_GET(constants, count) > 0)
        status = specialize(library, name, constants, desc, out);
    else
        *out = SM_GET(function, retain);
    SM_GET(function, release);
    return status;
}

// Takes over one reference to `pipeline`.
static seam_status hold(id pipeline, id reflection, const char *source, const char *entry,
                        sm_program **out)
{
    sm_metal_program *program = calloc(1, sizeof *program);
    seam_status status = program ? sm_metal_read_parameters(reflection, source, entry, program)
                                 : sm_fail_memory("a Metal kernel");
    if (status != SEAM_OK) {
        SM_GET(pipeline, release);
        free(program);
        return status;
    }
    program->base = (sm_program){.max_threads = SM_GET(pipeline, max_threads),
                                 .subgroup_size = SM_GET(pipeline, simd_width),
                                 .local_bytes = SM_GET(pipeline, own_group_memory)};
    program->pipeline = pipeline;
    *out = &program->base;
    return SEAM_OK;
}

static seam_status make_pipeline(id device, id library, const char *source,
                                 const seam_kernel_desc *desc, sm_program **out)
{
    id function = NULL, reflection = NULL, error = NULL;
    SM_TRY(find_kernel(library, desc, &function));
    NSUInteger options = MTLPipelineOptionBindingInfo | MTLPipelineOptionBufferTypeInfo;
    id pipeline = SM_SEND(device, new_pipeline, function, options, &reflection, &error);
    SM_GET(function, release);
    if (!pipeline)
        return sm_fail(SEAM_ERROR_COMPILE, "Metal makes no pipeline of \"%s\": %s", desc->entry,
                       sm_metal_error_text(error));
    return hold(pipeline, reflection, source, desc->entry, out);
}

static seam_status build(id device, sm_metal_module *module, bool from_source,
                         const seam_kernel_desc *desc, sm_program **out)
{
    id *library = from_source ? &module->compiled : &module->loaded;
    sm_mutex_lock(&module->base.lock);
    seam_status status = *library      ? SEAM_OK
                         : from_source ? sm_metal_compile_library(device, desc, library)
                                       : sm_metal_load_library(device, desc, library);
    sm_mutex_unlock(&module->base.lock);
    SM_TRY(status);
    return make_pipeline(device, *library, from_source ? desc->metal : NULL, desc, out);
}

sm_code sm_metal_module_code(const seam_kernel_desc *desc)
{
    return (sm_code){.source = desc->metal,
                     .options = desc->metal_options,
                     .binary = desc->metallib,
                     .binary_size = desc->metallib_size};
}

void sm_metal_module_clear(sm_driver *driver, sm_module *module)
{
    (void)driver;
    SM_METAL_POOL;
    SM_GET(((sm_metal_module *)module)->loaded, release);
    SM_GET(((sm_metal_module *)module)->compiled, release);
}

seam_status sm_metal_program_create(sm_driver *driver, sm_module *module,
                                    const seam_kernel_desc *desc, sm_program **out)
{
    SM_METAL_POOL;
    id device = sm_metal_driver_of(driver)->device;
    if (!desc->metallib && !desc->metal)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the kernel has no code for Metal. Set .metal or .metallib.");
    seam_status status = SEAM_ERROR_COMPILE;
    if (desc->metallib)
        status = build(device, (sm_metal_module *)module, false, desc, out);
    if (status != SEAM_OK && desc->metal)
        status = build(device, (sm_metal_module *)module, true, desc, out);
    return status;
}

void sm_metal_program_free(sm_driver *driver, sm_program *program)
{
    (void)driver;
    SM_METAL_POOL;
    SM_GET(((sm_metal_program *)program)->pipeline, release);
    free(program);
}

// ---- Adoption ----------------------------------------------------------------------------------

static id default_library(sm_metal_driver *metal)
{
    id first = metal->default_library;
    if (first)
        return first;
    id made = SM_GET(metal->device, new_default_library);
    if (atomic_compare_exchange_strong(&metal->default_library, &first, made))
        return made;
    SM_GET(made, release); // another thread was quicker
    return first;
}

seam_status sm_metal_adopt_library(sm_driver *driver, const void *native,
                                   const seam_kernel_desc *desc, sm_program **out)
{
    SM_METAL_POOL;
    sm_metal_driver *metal = sm_metal_driver_of(driver);
    id library = native ? (id)native : default_library(metal);
    if (!library)
        return sm_fail(SEAM_ERROR_NOT_FOUND,
                       "kernel \"%s\": the app's bundle has no default.metallib. Add a .metal file "
                       "to the app's target, or give a library or source.",
                       desc->entry);
    if (!SM_RESPONDS(library, new_function))
        return sm_fail(SEAM_ERROR_INVALID, "the library is not an MTLLibrary.");
    SM_TRY(sm_metal_check_device(metal->device, library, "library"));
    return make_pipeline(metal->device, library, NULL, desc, out);
}

seam_status sm_metal_adopt_pipeline(sm_driver *driver, const void *native,
                                    const seam_kernel_desc *desc, sm_program **out)
{
    SM_METAL_POOL;
    const sm_metal_pipeline *given = native;
    if (!SM_RESPONDS(given->state, own_group_memory))
        return sm_fail(SEAM_ERROR_INVALID, "the object is not an MTLComputePipelineState.");
    if (given->reflection && !SM_RESPONDS(given->reflection, arguments))
        return sm_fail(SEAM_ERROR_INVALID, "the object is not an MTLComputePipelineReflection.");
    if (desc->constant_count > 0)
        return sm_fail(SEAM_ERROR_INVALID,
                       "kernel \"%s\": a pipeline state has its function constants already. Drop "
                       ".constants, or make the kernel from the library.",
                       desc->entry);
    SM_TRY(
        sm_metal_check_device(sm_metal_driver_of(driver)->device, given->state, "pipeline state"));
    return hold(SM_GET(given->state, retain), given->reflection, NULL, desc->entry, out);
}
