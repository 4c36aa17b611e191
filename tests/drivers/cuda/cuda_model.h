// What a test can ask of the CUDA model. Look up CUDA_MODEL_CONTROLS in the library that
// MEMSEAM_CUDA_LIBRARY names: NVIDIA's driver has no such symbol. Any thread may call these.
#ifndef CUDA_MODEL_H
#define CUDA_MODEL_H

#include <stdbool.h>
#include <stddef.h>

// The name of an exported function that takes nothing and returns `const cuda_model_controls *`.
#define CUDA_MODEL_CONTROLS "cuda_model"

typedef struct cuda_model_controls {
    // Allocations, registrations, streams, events, modules, graphs, arrays and their views.
    size_t (*live_objects)(void);
    // The calls so far that had to wait for work, other than those named Synchronize.
    size_t (*hidden_waits)(void);
    // No command starts while the streams are held.
    void (*hold)(bool held);
    // After `skipped` more calls whose names begin with `prefix`, the next gives this CUresult and
    // does nothing. Returns whether the failure asked for before this one had yet to come.
    bool (*fail_call)(const char *prefix, unsigned skipped, int result);
    // Whether this thread may make asynchronous copies that block. At first it may not.
    void (*allow_blocking_copies)(bool allowed);
} cuda_model_controls;

#endif
