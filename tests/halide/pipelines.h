// The example's pipelines for each API, and the picture that the tests give them.
#ifndef TESTS_HALIDE_PIPELINES_H
#define TESTS_HALIDE_PIPELINES_H

#include <memseam/halide.h>

#include <HalideRuntime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "brighten_cpu.h"
#ifdef SEAM_HALIDE_OPENCL
#include "brighten_opencl.h"
#include "mixed_opencl.h"
#include "table_opencl.h"
#endif
#ifdef SEAM_HALIDE_CUDA
#include "brighten_cuda.h"
#include "mixed_cuda.h"
#include "table_cuda.h"
#endif
#ifdef SEAM_HALIDE_METAL
#include "brighten_metal.h"
#include "mixed_metal.h"
#include "table_metal.h"
#endif

// RGBA, with rows padded to a multiple of 16 pixels.
enum {
    WIDTH = 100,
    HEIGHT = 60,
    ROW = 112 * 4,
    BYTES = ROW * HEIGHT,
    SKIPPED = 77
};

typedef struct pipelines {
    const char *api;
    seam_halide_pipeline brighten, mixed, table;
} pipelines;

#define FUNCTIONS(name) name##_argv, name##_metadata

// The CPU's pipeline serves any API that has none of its own.
static inline pipelines pipelines_for(const char *api)
{
    static const pipelines all[] = {
#ifdef SEAM_HALIDE_OPENCL
        {"opencl",
         {FUNCTIONS(brighten_opencl)},
         {FUNCTIONS(mixed_opencl)},
         {FUNCTIONS(table_opencl)}},
#endif
#ifdef SEAM_HALIDE_CUDA
        {"cuda", {FUNCTIONS(brighten_cuda)}, {FUNCTIONS(mixed_cuda)}, {FUNCTIONS(table_cuda)}},
#endif
#ifdef SEAM_HALIDE_METAL
        {"metal", {FUNCTIONS(brighten_metal)}, {FUNCTIONS(mixed_metal)}, {FUNCTIONS(table_metal)}},
#endif
        {"cpu", {FUNCTIONS(brighten_cpu)}, {NULL, NULL}, {FUNCTIONS(brighten_cpu)}},
    };
    const pipelines *found = all;
    while (found->mixed.argv && strcmp(found->api, api) != 0)
        found++;
    return *found;
}

// Opens MEMSEAM_DEVICE. Gives 0, or the status to exit with: only hardware may be missing.
static inline int open_device(seam_device **out)
{
    if (seam_device_open(NULL, out) == SEAM_OK)
        return 0;
    const char *which = getenv("MEMSEAM_DEVICE");
    puts(seam_last_error());
    return which && (strcmp(which, "cuda") == 0 || strcmp(which, "metal") == 0) ? SKIPPED : 1;
}

#endif
