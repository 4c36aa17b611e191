// Makes compute pipelines from a metallib or from source.
#include "backends/metal/driver.h"
#include "base/error.h"

#include <stdlib.h>

static seam_status make_string(const char *text, const char *what, id *out)
{
    *out = SM_SEND(sm_objc.string_class, string_with_utf8, text);
    if (!*out)
        return sm_fail(SEAM_ERROR_COMPILE, "the kernel's %s is not valid UTF-8.", what);
    return SEAM_OK;
}

static seam_status load_library(id device, const seam_kernel_desc *desc, id *out)
{
    id error = NULL;
    id data = sm_objc.new_data(desc->metallib, desc->metallib_size, NULL, NULL); // it copies
    if (!data)
        return sm_fail_memory("a metallib");
    *out = SM_SEND(device, new_library_from_data, data, &error);
    sm_objc.release_data(data);
    if (!*out)
        return sm_fail(SEAM_ERROR_COMPILE, "Metal does not load the metallib: %s",
                       sm_metal_error_text(error));
    return SEAM_OK;
}

static seam_status compile_library(id device, const seam_kernel_desc *desc, id *out)
{
    id source, error = NULL;
    SM_TRY(make_string(desc->metal, "Metal source", &source));
    id options = SM_GET(sm_objc.compile_options_class, create);
    // Metal alone assumes by default that there are no NaNs or infinities.
    SM_SEND(options, set_fast_math, 0);
    *out = SM_SEND(device, new_library_from_source, source, options, &error);
    SM_GET(options, release);
    if (!*out)
        return sm_fail(SEAM_ERROR_COMPILE, "the Metal source does not compile:\n%s",
                       sm_metal_error_text(error));
    return SEAM_OK;
}

static seam_status find_kernel(id library, const char *entry, id *out)
{
    id name;
    SM_TRY(make_string(entry, "entry", &name));
    *out = SM_SEND(library, new_function, name);
    bool is_kernel = SM_GET(*out, function_type) == MTLFunctionTypeKernel;
    // Metal aborts on a function that has constants and was not specialised, optional ones too.
    size_t constants = SM_GET(SM_GET(*out, function_constants), count);
    if (is_kernel && constants == 0)
        return SEAM_OK;
    SM_GET(*out, release);
    if (is_kernel)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the kernel \"%s\" uses function constants, which memseam does not set. "
                       "Make them plain constants, or pass them as values.",
                       entry);
    return sm_fail(SEAM_ERROR_COMPILE, "the Metal code has no kernel named \"%s\".", entry);
}

static seam_status make_pipeline(id device, id library, const char *source, const char *entry,
                                 sm_metal_program *program)
{
    id function, reflection = NULL, error = NULL;
    SM_TRY(find_kernel(library, entry, &function));
    NSUInteger options = MTLPipelineOptionBindingInfo | MTLPipelineOptionBufferTypeInfo;
    id pipeline = SM_SEND(device, new_pipeline, function, options, &reflection, &error);
    SM_GET(function, release);
    if (!pipeline)
        return sm_fail(SEAM_ERROR_COMPILE, "Metal makes no pipeline of \"%s\": %s", entry,
                       sm_metal_error_text(error));
    *program = (sm_metal_program){.base.max_threads = SM_GET(pipeline, max_threads),
                                  .pipeline = pipeline,
                                  .local_bytes = SM_GET(pipeline, own_group_memory)};
    seam_status status = sm_metal_read_parameters(reflection, source, entry, program);
    if (status != SEAM_OK)
        SM_GET(pipeline, release);
    return status;
}

typedef seam_status (*library_maker)(id device, const seam_kernel_desc *desc, id *out);

static seam_status build(id device, library_maker make_library, const seam_kernel_desc *desc,
                         sm_metal_program *program)
{
    id library;
    SM_TRY(make_library(device, desc, &library));
    const char *source = make_library == compile_library ? desc->metal : NULL;
    seam_status status = make_pipeline(device, library, source, desc->entry, program);
    SM_GET(library, release);
    return status;
}

seam_status sm_metal_program_create(sm_driver *driver, const seam_kernel_desc *desc,
                                    sm_program **out)
{
    SM_METAL_POOL;
    id device = sm_metal_driver_of(driver)->device;
    if (!desc->metallib && !desc->metal)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the kernel has no code for Metal. Set .metal or .metallib.");
    if (!desc->entry)
        return sm_fail(SEAM_ERROR_INVALID, "a Metal kernel needs its name. Set .entry.");
    sm_metal_program *program = calloc(1, sizeof *program);
    if (!program)
        return sm_fail_memory("a Metal kernel");
    seam_status status = SEAM_ERROR_COMPILE;
    if (desc->metallib)
        status = build(device, load_library, desc, program);
    if (status != SEAM_OK && desc->metal)
        status = build(device, compile_library, desc, program);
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
