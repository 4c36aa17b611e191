// How a test finds and steers the OpenCL driver model in its process. Needs no OpenCL header.
#ifndef OPENCL_MODEL_H
#define OPENCL_MODEL_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

// The exit status of a process that broke one of the driver's rules.
#define OPENCL_MODEL_BROKEN_RULE 86

typedef struct opencl_model {
    const char *profile;
    // Contexts, queues, memory objects, SVM blocks, programs, kernels and events not yet released.
    size_t (*live_objects)(void);
    // The next command other than a marker or barrier is accepted, does nothing and ends in
    // CL_OUT_OF_RESOURCES. So does every later command in its context.
    void (*fail_next_command)(void);
    // The next attempt to make a buffer from the caller's memory gives CL_OUT_OF_HOST_MEMORY.
    void (*refuse_next_import)(void);
    // The calls of clBuildProgram so far.
    size_t (*builds)(void);
    // While this is on, clGetKernelArgInfo tells nothing, as it need not for a binary.
    void (*hide_parameters)(bool hidden);
} opencl_model;

// NULL unless the loader has started the layer, which it does at the first OpenCL call. Loaders
// ignore a bad layer silently, so a test that expects a model asserts on this.
static inline const opencl_model *opencl_model_find(void)
{
    const char *path = getenv("OPENCL_LAYERS");
    void *layer = path ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    if (!layer)
        return NULL;
    const opencl_model *model = (const opencl_model *)dlsym(layer, "opencl_model_control");
    dlclose(layer);
    return model && model->profile ? model : NULL;
}

#endif
