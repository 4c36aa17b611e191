// What a random program is made of. An operation returns false, and is not counted, if it found
// nothing that it may do.
#ifndef MODEL_OPERATIONS_H
#define MODEL_OPERATIONS_H

#include "world.h"

// ---- Choosing bytes (pieces.c) -----------------------------------------------------------------

#define EITHER_DEVICE DEVICES

static inline seam_span span_of(piece p)
{
    return seam_range(p.region->views[p.on].buffer, p.offset, p.size);
}

static inline unsigned char *truth_of(piece p)
{
    return p.region->truth + p.offset;
}

static inline seam_flags flags_of(piece p)
{
    return p.region->views[p.on].flags;
}

static inline bool is_writable(piece p)
{
    return !(flags_of(p) & (SEAM_CONSTANT | SEAM_READ_ONLY));
}

bool pieces_overlap(piece a, piece b);

// Of any size up to `most`, on either device.
piece pick_piece(world *w, size_t most);
// The same, where work may write it.
bool pick_target(world *w, size_t on, size_t most, piece *out);
// Of exactly `size` bytes.
bool pick_exactly(world *w, size_t on, size_t size, piece *out);

// Notes that the next work on the piece's device uses it.
void will_use(world *w, piece p, bool writes);

// ---- Layouts (layouts.c) -----------------------------------------------------------------------

seam_layout pick_layout(world *w, seam_element element, size_t width, size_t height,
                        size_t channels, size_t items);
// The element itself or, for some bytes, a float.
seam_element pick_widened(world *w, seam_element element);
// Between elements of one type, or to what pick_widened gave.
void convert_flat(unsigned char *to, seam_layout to_layout, const unsigned char *from,
                  seam_layout from_layout);

// ---- Work on spans (steps.c) -------------------------------------------------------------------

step fill_step(world *w, piece to);
// Stores one step, or two if the first sets the count of the second. Returns how many.
size_t choose_steps(world *w, step_kind kind, size_t on, step out[2]);

void announce_step(world *w, const step *s);
void issue_step(const world *w, const step *s);
// Changes the flat arrays, and queues a fill of any bytes that the step left unspecified.
void apply_step(world *w, const step *s);
// All three.
void queue_step(world *w, const step *s);

bool do_fill(world *w), do_copy(world *w), do_dispatch(world *w), do_indirect(world *w);
bool do_convert(world *w), do_sort(world *w), do_unique(world *w);

// ---- Recordings (recordings.c), images (pictures.c) and the host (host.c) ----------------------

bool do_record(world *w), do_replay(world *w);

bool do_new_image(world *w), do_to_image(world *w), do_from_image(world *w);

// Gets the host's permission from every view of the piece: by asking, or where allowed by waiting.
unsigned char *permit(world *w, piece p, seam_access access);
// Writes new bytes to the start of the piece, whose address `permit` gave.
void store(world *w, piece p, unsigned char *data, size_t size);

bool do_read(world *w), do_write(world *w), do_discard(world *w);
bool do_submit(world *w), do_wait(world *w), do_poll(world *w);
bool do_renew(world *w), do_import(world *w), do_toggle_view(world *w), do_trim(world *w);

// ---- Explicit transfers (transfers.c) ----------------------------------------------------------

bool do_drain(world *w), do_prefetch(world *w), do_cross_copy(world *w), do_small_copies(world *w);

// ---- Frames (frames.c), refused calls (mistakes.c) and other threads (contests.c) --------------

// Queues a little work, and does not submit it, if the program is one that never goes idle.
void stay_busy(world *w, size_t on);
// Finishes both devices, and checks the callbacks that were still due.
void end_frames(world *w);

bool do_frame(world *w), do_census(world *w), do_new_kernel(world *w);
bool do_passing_buffer(world *w), do_passing_image(world *w), do_passing_loan(world *w);
bool do_passing_file(world *w), do_changing_file(world *w);

bool do_refusal(world *w);

// Both see to the release of the contested buffer. The first then checks the outcome.
void end_contest(world *w);
void withdraw_contest(world *w);

bool do_tally(world *w), do_contest(world *w), do_snatch(world *w);

// Slow simulators are spared the operations that compile the library's own kernels.
static inline bool has_all_operations(void)
{
    return options.size != SIZE_QUICK;
}

#endif
