// A random program's buffers, beside flat arrays that say what each must hold.
#ifndef MODEL_WORLD_H
#define MODEL_WORLD_H

#include "harness/support.h"

#include <stdatomic.h>

enum {
    DEVICES = 2,
    REGIONS = 6,
    TICKETS = 4,
    PICTURES = 3,
    PICTURE_BYTES = 4096,
    MOST_STEPS = 10,
    TALLY_WORDS = 32,
    FRAMES = 3, // in flight
    LOANS = 8,
    ARRAYS = 24
};

// A recording that adds 1 to a word, and the word's buffer, which any thread may release.
typedef struct contest {
    seam_recording *recording;
    seam_buffer *buffer; // NULL between contests
    uint32_t *word;
    uint32_t replays, at_release;
    seam_status status; // of the release
    atomic_bool released;
} contest;

// What the programs on several threads have in common.
typedef struct stage {
    seam_device *devices[DEVICES];
    seam_kernel *adders[DEVICES];
    bool alone;      // one thread has the devices, so their statistics are its own
    uint32_t *tally; // wrapped on both devices; every program adds to it
    seam_buffer *tallies[DEVICES];
    _Atomic uint32_t tallied;
    _Atomic(contest *) contest;
} stage;

// One device's buffer over a region. Work is numbered from 1 on each device.
typedef struct view {
    seam_buffer *buffer;
    seam_flags flags;
    uint64_t last_use, last_write;
} view;

// Some bytes: allocated or loaded on one device, or wrapped or imported on one or both.
typedef struct region {
    unsigned char *truth; // what they hold once all queued work has run
    unsigned char *host;  // NULL unless wrapped or imported
    bool imported;        // from the world's dma-buf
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

typedef struct frame {
    seam_buffer *mark; // the frame's last work writes its number here
    seam_ticket ticket;
    uint64_t work, loads; // up to its end
} frame;

// Wrapped memory that was released asynchronously.
typedef struct loan {
    unsigned char *data; // NULL for none
    const unsigned char *truth;
    size_t size, on;
    uint64_t frame;
    seam_status status;
    bool in_queueing;
    atomic_uint calls;
} loan;

typedef struct timeline {
    seam_device *device;
    uint64_t queued, covered; // the last work that was queued, and that a wait has covered
    struct {
        seam_ticket ticket;
        uint64_t work;
    } recent[TICKETS];
    script script;
    seam_kernel *own_adder; // NULL while the stage's serves
    seam_buffer *filler;
    seam_buffer *arrays[ARRAYS]; // the sources of runs of small copies; NULL before the first
    uint64_t arrays_used;        // the last work that reads them
    frame in_flight[FRAMES];
    uint64_t frames;
    uint64_t loads, ended_loads; // of the clip: all, and those in frames that have ended
} timeline;

typedef struct picture {
    seam_image *image;
    size_t on;
    unsigned char truth[PICTURE_BYTES];
} picture;

typedef struct world {
    uint64_t random;
    stage *stage;
    bool never_idle; // it leaves work in the queue whenever it waits
    timeline timelines[DEVICES];
    region regions[REGIONS];
    picture pictures[PICTURES];
    // Each region has one slot of the arena. Slots are not whole pages, so neighbours share some.
    unsigned char *arena, *arena_truth;
    size_t slot;
    unsigned char *spare;         // one more slot, for the length of an operation
    const temp_file *file, *clip; // both hold `file_truth`; the clip is loaded for one copy
    const temp_file *draft;       // is rewritten and cut
    unsigned char *file_truth;
    size_t file_size;
    int dmabuf; // of one slot; -1 where there are none
    unsigned char *dmabuf_bytes;
    loan loans[LOANS];
    contest contest;
    piece focus;          // the bytes that were picked last; none once they are renewed
    _Atomic int released; // what the callback of a release has counted
} world;

// Set around the calls in which no callback may run.
extern _Thread_local bool is_queueing;

static inline seam_kernel *adder_of(const world *w, size_t on)
{
    return w->timelines[on].own_adder ? w->timelines[on].own_adder : w->stage->adders[on];
}

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

// Less than `bound`.
size_t pick(world *w, size_t bound);
void scramble(world *w, unsigned char *bytes, size_t size);

// The world lasts until the attempt ends. A slot holds about `pages` pages.
world *world_create(stage *on, uint64_t seed, size_t pages, bool never_idle);
// Releases the buffers, and compares the arena with its truth.
void world_end(world *w);

// Releases a region's buffers, checks what came home, and makes new ones with other flags.
// One region at most may be imported.
void renew(world *w, region *r, bool imported);
// Gives a wrapped region a view on the other device, or takes one of its two away.
void toggle_view(world *w, region *r);

void submit(world *w, size_t on);
// Waits again and again with this timeout.
void await_ticket(seam_device *on, seam_ticket ticket, uint64_t timeout_ns);
// Waits, in one of the ways that there are, until `work` is covered.
void cover(world *w, size_t on, uint64_t work);
// Waits for the view's work that conflicts with a read or a write.
void settle(world *w, const region *r, size_t on, bool for_writing);

#endif
