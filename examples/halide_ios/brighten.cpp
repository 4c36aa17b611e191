// Runs a Halide pipeline for Metal on an app's own RGBA rows, with no dirty flag and no copy.
#define SEAM_HALIDE_IMPLEMENTATION
#define SEAM_HALIDE_METAL 1
#include <memseam/halide.hpp>

#include "brighten.h"
#include "brighten_metal.h"

#include <HalideBuffer.h>
#include <cstdio>

bool brighten_rows(const uint8_t *from, uint8_t *to, int width, int height, int row, uint8_t amount)
try {
    static seam::device gpu("metal");
    halide_dimension_t shape[] = {{0, width, 4}, {0, height, row}, {0, 4, 1}};
    Halide::Runtime::Buffer<const uint8_t> input(from, 3, shape);
    Halide::Runtime::Buffer<uint8_t> output(to, 3, shape);
    seam::halide::run(gpu, SEAM_HALIDE_PIPELINE(brighten_metal), input, amount, output);
    return true;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return false;
}
