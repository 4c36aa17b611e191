// A random program's buffers, beside flat arrays that say what each must hold.
#ifndef MODEL_WORLD_H
#define MODEL_WORLD_H

#include "harness/rig.h"

#include <stdatomic.h>

enum {
    DEVICES = 2,
    REGIONS = 6,
    TICKETS = 4,
    PICTURES = 3,
    PICTURE_BYTES = 4096,
    MOST_STEPS = 10,
    TALLY_WORDS = 32
};

// What the programs on several threads have in common.
typedef struct stage {
    seam_device *devices[DEVICES];
    seam_kernel *adders[DEVICES];
    seam_buffer *tally; // on the first device; every program adds to it
    _Atomic uint32_t tallied;
} stage;

// One device's buffer over a region. Work is numbered from 1 on each device.
typedef struct view {
    seam_buffer *buffer;
    seam_flags flags;
    uint64_t last_use, last_write;
} view;

// Some bytes: allocated or loaded on one device, or wrapped on one or both.
typedef struct region {
    unsigned char *truth; // what they hold once all queued work has run
    unsigned char *host;  // NULL unless wrapped
    size_t size;
    view views[DEVICES];
} region;

typedef struct piece {
    region *region; // NULL for none
    size_t on;      // the device
    size_t offset, size;
} piece;

typedef enum step_kind {
    STEP_FILL,
    STEP_COPY,
    STEP_ADD,
    STEP_INDIRECT,
    STEP_CONVERT,
    STEP_SORT,
    STEP_UNIQUE
} step_kind;

// One call that queues work, or is recorded.
typedef struct step {
    step_kind kind;
    piece to, from, count;
    unsigned char unit[16]; // of a fill
    size_t unit_size;
    add_values values;
    bool overwrites, variable;
    size_t most; // threads of an indirect grid
    seam_layout to_layout, from_layout;
} step;

typedef struct script {
    seam_recording *recording;
    bool playable; // none of its buffers has been released
    step steps[MOST_STEPS];
    size_t count;
} script;

typedef struct timeline {
    seam_device *device;
    uint64_t queued, covered; // the last work that was queued, and that a wait has covered
    struct {
        seam_ticket ticket;
        uint64_t work;
    } recent[TICKETS];
    script script;
} timeline;

typedef struct picture {
    seam_image *image;
    size_t on;
    unsigned char truth[PICTURE_BYTES];
} picture;

typedef struct world {
    uint64_t random;
    stage *stage;
    timeline timelines[DEVICES];
    region regions[REGIONS];
    picture pictures[PICTURES];
    // Each region has one slot of the arena. Slots are not whole pages, so neighbours share some.
    unsigned char *arena, *arena_truth;
    size_t slot;
    unsigned char *spare; // one more slot, for the length of an operation
    const temp_file *file;
    unsigned char *file_truth;
    size_t file_size;
    piece focus;          // the bytes that were picked last; none once they are renewed
    _Atomic int released; // what the callback of a release has counted
} world;

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

// Less than `bound`.
size_t pick(world *w, size_t bound);
void scramble(world *w, unsigned char *bytes, size_t size);

// The world lasts until the attempt ends. A slot holds about `pages` pages.
world *world_create(stage *on, uint64_t seed, size_t pages);
// Releases the buffers, and compares the arena with its truth.
void world_end(world *w);

// Releases a region's buffers, checks what came home, and makes new ones with other flags.
void renew(world *w, region *r);
// Gives a wrapped region a view on the other device, or takes one of its two away.
void toggle_view(world *w, region *r);

void submit(world *w, size_t on);
// Waits, in one of the ways that there are, until `work` is covered.
void cover(world *w, size_t on, uint64_t work);
// Waits for the view's work that conflicts with a read or a write.
void settle(world *w, const region *r, size_t on, bool for_writing);

#endif
