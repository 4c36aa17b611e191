// Finds NVRTC and runs it.
#include "backends/cuda/compiler.h"

#include "base/error.h"
#include "base/library.h"
#include "base/numbers.h"
#include "os/file.h"
#include "os/library.h"
#include "os/thread.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NVRTC's header comes in a package of its own, and we need little of it. Results are 0 for
// success.
typedef struct nvrtc_program *program_handle;

#define NVRTC_FUNCTIONS(X)                                                                        \
    X(int, Version, int *, int *)                                                                 \
    X(const char *, GetErrorString, int)                                                          \
    X(int, GetNumSupportedArchs, int *)                                                           \
    X(int, GetSupportedArchs, int *)                                                              \
    X(int, CreateProgram, program_handle *, const char *, const char *, int, const char *const *, \
      const char *const *)                                                                        \
    X(int, DestroyProgram, program_handle *)                                                      \
    X(int, AddNameExpression, program_handle, const char *)                                       \
    X(int, GetLoweredName, program_handle, const char *, const char **)                           \
    X(int, CompileProgram, program_handle, int, const char *const *)                              \
    X(int, GetProgramLogSize, program_handle, size_t *)                                           \
    X(int, GetProgramLog, program_handle, char *)                                                 \
    X(int, GetCUBINSize, program_handle, size_t *)                                                \
    X(int, GetCUBIN, program_handle, char *)                                                      \
    X(int, GetPTXSize, program_handle, size_t *)                                                  \
    X(int, GetPTX, program_handle, char *)

#define OLDEST_MAJOR 11
#define LONGEST_PATH 4096
#define VARIABLE "MEMSEAM_NVRTC_LIBRARY"
#define SPACES " \t\r\n"

// The names take a major and a minor version.
#ifdef _WIN32
#define LIBRARY_NAME "nvrtc64_%d%s_0.dll"
#define MINOR_OF(major) ((major) == 11 ? "2" : "0")
#define BUILTINS_NAME "nvrtc-builtins64_%d%d.dll"
#define TOOLKIT_FOLDERS "bin/x64", "bin"
#define USUAL_TOOLKIT NULL
#define PLACES "no nvrtc64 DLL of version %d or earlier is under CUDA_PATH or CUDA_HOME"
#else
#define LIBRARY_NAME "libnvrtc.so.%d%s"
#define MINOR_OF(major) ((major) == 11 ? ".2" : "")
#define BUILTINS_NAME "libnvrtc-builtins.so.%d.%d"
#define TOOLKIT_FOLDERS "lib64", "lib"
#define USUAL_TOOLKIT "/usr/local/cuda"
#define PLACES                                                                                   \
    "no libnvrtc of version %d or earlier is on the library path or under CUDA_HOME, CUDA_PATH " \
    "or " USUAL_TOOLKIT
#endif

static struct {
#define MEMBER(result, name, ...) result (*(name))(__VA_ARGS__);
    NVRTC_FUNCTIONS(MEMBER)
#undef MEMBER
    int architectures[128];
    int architecture_count;
    char include_option[LONGEST_PATH + 32]; // for the toolkit's headers; may be empty
} nvrtc;

static sm_once_flag load_once = SM_ONCE_INIT;
static sm_failure load_failure;
static atomic_int driver_major; // sm_once passes no argument

// ---- Loading -----------------------------------------------------------------------------------

static bool open_path(const char *path, void **out)
{
    return sm_library_open(VARIABLE, (const char *const[]){path, NULL}, out) == SEAM_OK;
}

static bool open_anywhere(const char *name, void **out)
{
    if (open_path(name, out))
        return true;
    const char *roots[] = {sm_environment("CUDA_HOME"), sm_environment("CUDA_PATH"), USUAL_TOOLKIT};
    const char *folders[] = {TOOLKIT_FOLDERS};
    for (size_t i = 0; i < SM_COUNT(roots); i++) {
        for (size_t j = 0; roots[i] && j < SM_COUNT(folders); j++) {
            char path[LONGEST_PATH];
            snprintf(path, sizeof path, "%s/%s/%s", roots[i], folders[j], name);
            if (open_path(path, out))
                return true;
        }
    }
    return false;
}

// A driver runs the code of its own major version and of earlier ones.
static seam_status open_library(void **out)
{
    if (sm_environment(VARIABLE))
        return open_path("", out) ? SEAM_OK : SEAM_ERROR_UNSUPPORTED;
    for (int major = driver_major; major >= OLDEST_MAJOR; major--) {
        char name[32];
        snprintf(name, sizeof name, LIBRARY_NAME, major, MINOR_OF(major));
        if (open_anywhere(name, out))
            return SEAM_OK;
    }
    return sm_fail(SEAM_ERROR_UNSUPPORTED,
                   "CUDA source needs NVRTC, and " PLACES
                   ". Install it, set %s to its path, or give the kernel as a cubin or PTX.",
                   (int)driver_major, VARIABLE);
}

// NVRTC opens its built-ins by name alone, which fails off the library path unless they are loaded
// already. The toolkit's headers, such as cuda_fp16.h, lie beside its folder.
static void find_companions(void *library)
{
    const char *file = sm_library_path(library, "nvrtcVersion");
    int length = file ? (int)(sm_path_name(file) - file) - 1 : -1;
    int major, minor;
    if (length < 0 || nvrtc.Version(&major, &minor) != 0)
        return;
    bool is_deeper = length > 4 && strncmp(file + length - 4, "\\x64", 4) == 0; // from CUDA 13
    char path[LONGEST_PATH];
    snprintf(path, sizeof path, "%.*s/" BUILTINS_NAME, length, file, major, minor);
    snprintf(nvrtc.include_option, sizeof nvrtc.include_option, "-I%.*s/../include",
             length - (is_deeper ? 4 : 0), file);
    sm_library_load(path, NULL);
}

static seam_status find_functions(void)
{
    void *library;
    SM_TRY(open_library(&library));
#define FIND(result, name, ...)                                                      \
    nvrtc.name = (SM_TYPEOF(nvrtc.name))sm_library_function(library, "nvrtc" #name); \
    if (!nvrtc.name)                                                                 \
        return sm_fail(SEAM_ERROR_UNSUPPORTED,                                       \
                       "NVRTC has no nvrtc" #name ". Install version 11.2 or later.");
    NVRTC_FUNCTIONS(FIND)
#undef FIND
    find_companions(library);
    int count = 0;
    if (nvrtc.GetNumSupportedArchs(&count) == 0 && (size_t)count <= SM_COUNT(nvrtc.architectures) &&
        nvrtc.GetSupportedArchs(nvrtc.architectures) == 0)
        nvrtc.architecture_count = count;
    return SEAM_OK;
}

static void load(void)
{
    sm_failure_keep(&load_failure, find_functions());
}

// ---- Compiling ---------------------------------------------------------------------------------

// Machine code where NVRTC knows the GPU: that loads at once, and on a driver of an earlier minor
// version, which would refuse this NVRTC's PTX.
static void name_architecture(int architecture, char *option, size_t capacity)
{
    int best = 0;
    for (int i = 0; i < nvrtc.architecture_count; i++) {
        if (nvrtc.architectures[i] <= architecture)
            best = SM_MAX(best, nvrtc.architectures[i]);
    }
    if (best == 0 || best == architecture)
        snprintf(option, capacity, "--gpu-architecture=sm_%d", architecture);
    else
        snprintf(option, capacity, "--gpu-architecture=compute_%d", best);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Splits `text` in place. `options` has room for its words and two more.
static int gather_options(char *text, const char *architecture, const char **options)
{
    int count = 0;
    for (char *word; *(word = text + strspn(text, SPACES));) {
        text = word + strcspn(word, SPACES);
        if (*text)
            *text++ = '\0';
        if (starts_with(word, "-arch") || starts_with(word, "--gpu-architecture"))
            architecture = NULL;
        options[count++] = word;
    }
    if (architecture)
        options[count++] = architecture;
    if (nvrtc.include_option[0])
        options[count++] = nvrtc.include_option;
    return count;
}

static seam_status report_log(program_handle program, const char *entry, int result)
{
    size_t size = 0;
    char *log = nvrtc.GetProgramLogSize(program, &size) == 0 ? calloc(size + 1, 1) : NULL;
    if (log)
        nvrtc.GetProgramLog(program, log);
    sm_error_set("the CUDA source of kernel \"%s\" does not compile (%s):\n%s", entry,
                 nvrtc.GetErrorString(result), log ? log : "");
    free(log);
    return SEAM_ERROR_COMPILE;
}

static seam_status run(program_handle program, const seam_kernel_desc *desc, int architecture)
{
    char architecture_option[48];
    name_architecture(architecture, architecture_option, sizeof architecture_option);
    char *text = strdup(desc->cuda_options ? desc->cuda_options : "");
    const char **options = text ? calloc(strlen(text) / 2 + 3, sizeof *options) : NULL;
    if (!options) {
        free(text);
        return sm_fail_memory("the compiler's options");
    }
    int count = gather_options(text, architecture_option, options);
    int result = nvrtc.CompileProgram(program, count, options);
    free(options);
    free(text);
    return result == 0 ? SEAM_OK : report_log(program, desc->entry, result);
}

// NULL if there is none, or no memory.
static char *take(program_handle program, int (*measure)(program_handle, size_t *),
                  int (*fetch)(program_handle, char *), size_t *size)
{
    char *bytes = measure(program, size) == 0 && *size > 1 ? malloc(*size) : NULL;
    if (bytes && fetch(program, bytes) == 0)
        return bytes;
    free(bytes);
    return NULL;
}

static seam_status take_results(program_handle program, const char *expression,
                                sm_cuda_compiled *out)
{
    size_t size = 0;
    if ((out->image = take(program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN, &out->size)))
        out->ptx = take(program, nvrtc.GetPTXSize, nvrtc.GetPTX, &size);
    else
        out->image = take(program, nvrtc.GetPTXSize, nvrtc.GetPTX, &out->size);
    if (!out->image && out->size <= 1)
        return sm_fail(SEAM_ERROR_COMPILE,
                       "NVRTC made neither a cubin nor PTX. Check the kernel's cuda_options.");
    const char *lowered = NULL;
    if (expression && nvrtc.GetLoweredName(program, expression, &lowered) != 0)
        return sm_fail(SEAM_ERROR_COMPILE, "\"%s\" names no kernel in the CUDA source.",
                       expression);
    out->lowered = lowered ? strdup(lowered) : NULL;
    if (!out->image || (size > 1 && !out->ptx) || (lowered && !out->lowered))
        return sm_fail_memory("the compiled kernel");
    return SEAM_OK;
}

void sm_cuda_compiled_free(sm_cuda_compiled *compiled)
{
    free(compiled->image);
    free(compiled->ptx);
    free(compiled->lowered);
    *compiled = (sm_cuda_compiled){0};
}

seam_status sm_cuda_compile(const seam_kernel_desc *desc, const char *expression,
                            sm_cuda_target target, sm_cuda_compiled *out)
{
    *out = (sm_cuda_compiled){0};
    driver_major = target.driver_version / 1000;
    sm_once(&load_once, load);
    SM_TRY(sm_failure_raise(&load_failure));

    program_handle program = NULL;
    int result = nvrtc.CreateProgram(&program, desc->cuda, "kernel.cu", 0, NULL, NULL);
    if (result == 0 && expression)
        result = nvrtc.AddNameExpression(program, expression);
    seam_status status =
        result == 0
            ? run(program, desc, target.architecture)
            : sm_fail(SEAM_ERROR_COMPILE, "NVRTC did not take the source of kernel \"%s\" (%s).",
                      desc->entry, nvrtc.GetErrorString(result));
    if (status == SEAM_OK)
        status = take_results(program, expression, out);
    if (status != SEAM_OK)
        sm_cuda_compiled_free(out);
    if (program)
        nvrtc.DestroyProgram(&program);
    return status;
}
