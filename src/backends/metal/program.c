// Makes compute pipelines from a metallib or from source.
#include "backends/metal/driver.h"
#include "base/error.h"
#include "base/numbers.h"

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

static seam_status make_pipeline(id device, id library, const char *source,
                                 const seam_kernel_desc *desc, sm_metal_program *program)
{
    id function = NULL, reflection = NULL, error = NULL;
    SM_TRY(find_kernel(library, desc, &function));
    NSUInteger options = MTLPipelineOptionBindingInfo | MTLPipelineOptionBufferTypeInfo;
    id pipeline = SM_SEND(device, new_pipeline, function, options, &reflection, &error);
    SM_GET(function, release);
    if (!pipeline)
        return sm_fail(SEAM_ERROR_COMPILE, "Metal makes no pipeline of \"%s\": %s", desc->entry,
                       sm_metal_error_text(error));
    *program = (sm_metal_program){.base = {.max_threads = SM_GET(pipeline, max_threads),
                                           .subgroup_size = SM_GET(pipeline, simd_width),
                                           .local_bytes = SM_GET(pipeline, own_group_memory)},
                                  .pipeline = pipeline};
    seam_status status = sm_metal_read_parameters(reflection, source, desc->entry, program);
    if (status != SEAM_OK)
        SM_GET(pipeline, release);
    return status;
}

static seam_status build(id device, sm_metal_module *module, bool from_source,
                         const seam_kernel_desc *desc, sm_metal_program *program)
{
    id *library = from_source ? &module->compiled : &module->loaded;
    sm_mutex_lock(&module->base.lock);
    seam_status status = *library      ? SEAM_OK
                         : from_source ? sm_metal_compile_library(device, desc, library)
                                       : sm_metal_load_library(device, desc, library);
    sm_mutex_unlock(&module->base.lock);
    SM_TRY(status);
    return make_pipeline(device, *library, from_source ? desc->metal : NULL, desc, program);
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
    sm_metal_program *program = calloc(1, sizeof *program);
    if (!program)
        return sm_fail_memory("a Metal kernel");
    seam_status status = SEAM_ERROR_COMPILE;
    if (desc->metallib)
        status = build(device, (sm_metal_module *)module, false, desc, program);
    if (status != SEAM_OK && desc->metal)
        status = build(device, (sm_metal_module *)module, true, desc, program);
    if (status != SEAM_OK) {
        free(program);
        return status;
    }
    *out = &program->base;
    return SEAM_OK;
}

void sm_metal_program_free(sm_driver *driver, sm_program *program)
{
    (void)driver;
    SM_METAL_POOL;
    SM_GET(((sm_metal_program *)program)->pipeline, release);
    free(program);
}
