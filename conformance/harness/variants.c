// The ways of making a buffer that cases run under.
#include "suite.h"

// On a unified device most flags act only beside SEAM_MIRROR, so they come in both forms.
const variant variants[] = {
    {"wrap", true, 0, 0},
    {"wrap+skew", true, 0, 16},
    {"wrap+mirror", true, SEAM_MIRROR, 0},
    {"wrap+track", true, SEAM_TRACK, 0},
    {"wrap+track+mirror", true, SEAM_TRACK | SEAM_MIRROR, 0},
    {"wrap+track+mirror+skew", true, SEAM_TRACK | SEAM_MIRROR, 100},
    {"wrap+manual", true, SEAM_MANUAL, 0},
    {"wrap+manual+mirror", true, SEAM_MANUAL | SEAM_MIRROR, 0},
    {"wrap+pin", true, SEAM_PIN, 0},
    {"wrap+pin+mirror+skew", true, SEAM_PIN | SEAM_MIRROR, 16},
    {"wrap+pin+track+mirror", true, SEAM_PIN | SEAM_TRACK | SEAM_MIRROR, 0},
    {"wrap+pin+manual+mirror", true, SEAM_PIN | SEAM_MANUAL | SEAM_MIRROR, 0},
    {"wrap+in_place", true, SEAM_IN_PLACE, 0},
    {"wrap+constant", true, SEAM_CONSTANT, 0},
    {"wrap+constant+mirror", true, SEAM_CONSTANT | SEAM_MIRROR, 0},
    {"wrap+read_only", true, SEAM_READ_ONLY, 0},
    {"wrap+read_only+mirror", true, SEAM_READ_ONLY | SEAM_MIRROR, 0},
    {"alloc", false, 0, 0},
    {"alloc+mirror", false, SEAM_MIRROR, 0},
    {"alloc+track+mirror", false, SEAM_TRACK | SEAM_MIRROR, 0},
    {"alloc+manual", false, SEAM_MANUAL, 0},
    {"alloc+manual+mirror", false, SEAM_MANUAL | SEAM_MIRROR, 0},
    {"alloc+in_place", false, SEAM_IN_PLACE, 0},
    {"alloc+constant", false, SEAM_CONSTANT, 0},
    {"alloc+device_only", false, SEAM_DEVICE_ONLY, 0},
};

const size_t variant_count = sizeof variants / sizeof variants[0];
