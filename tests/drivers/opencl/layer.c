// The layer's entry points, the controls for tests, and the report of a broken rule.
#include "model.h"
#include "opencl_model.h"

#include <CL/cl_layer.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

cl_icd_dispatch pocl;
const struct profile *profile;
pthread_mutex_t records_lock = PTHREAD_MUTEX_INITIALIZER;

static pid_t owner;
static atomic_bool command_failure, import_refusal;

void broken(const char *rule, const char *format, ...)
{
    char detail[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "OpenCL model %s: broken rule [%s]: %s\n", profile->key, rule, detail);
    _exit(OPENCL_MODEL_BROKEN_RULE);
}

void require_version(int version, const char *call)
{
    if (profile->version < version)
        broken("version", "%s needs OpenCL %d.%d; an older driver has no such entry point", call,
               version / 10, version % 10);
}

cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out)
{
    if (out && room < size)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, value, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

void *refuse(cl_int status, cl_int *status_out)
{
    if (status_out)
        *status_out = status;
    return NULL;
}

static void fail_next_command(void)
{
    command_failure = true;
}

static void refuse_next_import(void)
{
    import_refusal = true;
}

bool take_command_failure(void)
{
    return atomic_exchange(&command_failure, false);
}

bool take_import_refusal(void)
{
    return atomic_exchange(&import_refusal, false);
}

EXPORT opencl_model opencl_model_control = {
    .live_objects = live_objects,
    .fail_next_command = fail_next_command,
    .refuse_next_import = refuse_next_import,
    .builds = count_builds,
    .hide_parameters = hide_parameters,
};

// A forked child inherits records that are its parent's to release.
__attribute__((destructor)) static void at_exit(void)
{
    if (owner == getpid())
        check_leaks();
}

EXPORT cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                             size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    return answer(&version, sizeof version, param_value_size, param_value, param_value_size_ret);
}

EXPORT cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                          cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static cl_icd_dispatch table;
    const cl_uint entries = sizeof table / sizeof(void *);
    if (num_entries < entries)
        return CL_INVALID_VALUE;
    profile = profile_find(getenv("OPENCL_MODEL"));
    if (!profile) {
        // The loader would swallow an error, and the tests would pass on plain PoCL.
        fputs("OpenCL model: OPENCL_MODEL names no profile; profiles.c lists them\n", stderr);
        _exit(EXIT_FAILURE);
    }
    table = pocl = *target_dispatch;
    install_device(&table);
    install_objects(&table);
    install_queues(&table);
    install_events(&table);
    install_buffers(&table);
    install_images(&table);
    install_maps(&table);
    install_transfers(&table);
    install_kernels(&table);
    install_svm(&table);
    owner = getpid();
    opencl_model_control.profile = profile->key;
    *num_entries_ret = entries;
    *layer_dispatch_ret = &table;
    return CL_SUCCESS;
}
