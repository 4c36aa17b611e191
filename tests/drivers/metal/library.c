/* MTLCompileOptions, MTLLibrary, MTLFunction and MTLComputePipelineState. */
#include "metal_model.h"
#include "objects.h"

#include <stdlib.h>
#include <string.h>

enum {
    UNSUPPORTED = 1,
    COMPILE_FAILURE = 3,
    FILE_NOT_FOUND = 6
};

typedef struct {
    object base;
    NSUInteger version;
} compile_options;

static NSUInteger newest_version(void)
{
    long release = profile()->release;
    return (NSUInteger)(release >= 13 ? 3 << 16 | (release - 13) : 2 << 16 | (release - 8));
}

/* Metal's default follows the SDK that the program was linked with. */
enum {
    DEFAULT_VERSION = 1 << 16 | 2
};

static void *options_new(SELF(object))
{
    compile_options *made = object_new(&options_class);
    made->version = DEFAULT_VERSION;
    return made;
}

/* The model's arithmetic is always exact. */
static void set_fast_math(SELF(compile_options), BOOL enabled)
{
    REQUIRE(enabled == 0 || enabled == 1, "a BOOL must be 0 or 1, not %d", enabled);
}

SETTER(set_version, compile_options, version)
GETTER(options_init, compile_options, void *, self)

static const method options_methods[] = {METHOD("setLanguageVersion:", set_version),
                                         METHOD("setFastMathEnabled:", set_fast_math),
                                         METHOD("init", options_init),
                                         {0}};
static const method options_makers[] = {
    METHOD("new", options_new), METHOD("alloc", options_new), {0}};
const class_info options_class = {
    "MTLCompileOptions", sizeof(compile_options), NULL, options_methods, NULL, options_makers};

/* A library points at its first kernel; a function and a pipeline, at their only one. */
static void *holding(const class_info *class, object *device, const mm_kernel *kernel)
{
    pipeline *made = child_new(class, device);
    made->kernel = kernel;
    return made;
}

static void *refuse(void **error, long code, const char *description)
{
    if (error)
        *error = autorelease(error_new(code, description));
    return NULL;
}

static void *build(object *device, const char *source, NSUInteger version, void **error)
{
    if (version < 1 << 16 || version > newest_version())
        return refuse(error, COMPILE_FAILURE, "This system does not have that language version.");
    char *log = NULL;
    const mm_kernel *kernels = compile_msl(source, version, &log);
    pipeline *made =
        kernels ? holding(&library_class, device, kernels) : refuse(error, COMPILE_FAILURE, log);
    free(log);
    return made;
}

void *library_from_source(SELF(object), void *source, void *options, void **error)
{
    const compile_options *given = options ? expect(options, &options_class) : NULL;
    return build(self, string_text(source), given ? given->version : DEFAULT_VERSION, error);
}

static void *unpack(object *device, const char *bytes, size_t size, void **error)
{
    size_t prefix = strlen(METAL_MODEL_METALLIB_PREFIX);
    if (size < prefix || memcmp(bytes, METAL_MODEL_METALLIB_PREFIX, prefix) != 0)
        return refuse(error, UNSUPPORTED, "Invalid library file");
    char *source = memcpy(allocate(size - prefix + 1), bytes + prefix, size - prefix);
    void *made = build(device, source, newest_version(), error);
    free(source);
    return made;
}

void *library_from_data(SELF(object), void *data, void **error)
{
    const dispatch_data *given = expect(data, &data_class);
    return unpack(self, given->bytes, given->size, error);
}

void *library_from_url(SELF(object), void *url, void **error)
{
    size_t size;
    char *bytes = read_file(url_path(url), &size);
    void *made = bytes ? unpack(self, bytes, size, error)
                       : refuse(error, FILE_NOT_FOUND, "library not found");
    free(bytes);
    return made;
}

static char *_Atomic default_source;

void set_default_library(const char *source)
{
    free(atomic_exchange(&default_source, source ? format_text("%s", source) : NULL));
}

void *library_default(SELF(object))
{
    const char *path = getenv("METAL_MODEL_DEFAULT_LIBRARY");
    if (path && !default_source)
        default_source = read_file(path, NULL);
    return default_source ? build(self, default_source, newest_version(), NULL) : NULL;
}

static void *function_new(SELF(pipeline), void *name)
{
    const char *wanted = string_text(name);
    for (const mm_kernel *kernel = self->kernel; kernel->name; kernel++)
        if (strcmp(kernel->name, wanted) == 0)
            return holding(&function_class, self->child.device, kernel);
    return NULL;
}

static void *function_specialized(SELF(pipeline), void *name, void *values, void **error)
{
    pipeline *made = function_new(self, selector, name);
    char *problem = made ? specialize(made, values) : format_text("The function does not exist");
    if (problem) {
        release(made);
        made = refuse(error, COMPILE_FAILURE, problem);
    }
    free(problem);
    return made;
}

void *pipeline_new(SELF(object), void *function, void **error)
{
    (void)error;
    const pipeline *given = expect(function, &function_class);
    REQUIRE(given->is_specialized || !given->kernel->constants->name,
            "a function with constants cannot build a pipeline state until it is specialized");
    pipeline *made = holding(&pipeline_class, self, given->kernel);
    memcpy(made->constants, given->constants, sizeof made->constants);
    return made;
}

GETTER(function_type, pipeline, NSUInteger, 3) /* every function here is a kernel */
GETTER(max_threads, pipeline, NSUInteger, MAX_GROUP_THREADS)
GETTER(simd_width, pipeline, NSUInteger, profile()->simd_width)
GETTER(own_group_memory, pipeline, NSUInteger,
       (NSUInteger)(self->kernel->group_variables_end - self->kernel->group_variables_start))

static const method child_methods[] = {METHOD("device", child_device), {0}};
static const method library_methods[] = {
    METHOD("newFunctionWithName:", function_new),
    METHOD("newFunctionWithName:constantValues:error:", function_specialized),
    {0}};
static const method function_methods[] = {METHOD("functionType", function_type),
                                          METHOD("functionConstantsDictionary", function_constants),
                                          {0}};
static const method pipeline_methods[] = {METHOD("maxTotalThreadsPerThreadgroup", max_threads),
                                          METHOD("threadExecutionWidth", simd_width),
                                          METHOD("staticThreadgroupMemoryLength", own_group_memory),
                                          {0}};

const class_info library_class = {"MTLLibrary",    sizeof(pipeline), child_destroy,
                                  library_methods, child_methods,    NULL};
const class_info function_class = {"MTLFunction",    sizeof(pipeline), child_destroy,
                                   function_methods, child_methods,    NULL};
const class_info pipeline_class = {"MTLComputePipelineState", sizeof(pipeline), child_destroy,
                                   pipeline_methods,          child_methods,    NULL};
