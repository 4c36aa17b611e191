// What the cases on long-running programs share with the random programs: the process's size, the
// proof that a call had no effect, and the making of things that the rig does not make.
#ifndef CONFORMANCE_SUPPORT_H
#define CONFORMANCE_SUPPORT_H

#include "arrays.h"

// ---- The process -------------------------------------------------------------------------------

// Each is 0 where the system does not report it. So are the resident bytes under a sanitizer, whose
// allocator holds on to freed memory.
uint64_t resident_bytes(void);
size_t count_descriptors(void);
size_t count_threads(void);
// Those whose name has `part` in it.
size_t count_mappings(const char *part);

// The part of the file's path that links do not change.
const char *name_of(const temp_file *file);

// ---- Devices -----------------------------------------------------------------------------------

typedef struct statistics {
    uint64_t of[SEAM_STAT_CHAINED_LAUNCHES + 1];
} statistics;

statistics statistics_of(const seam_device *on);
// Nothing was moved, launched, waited for or taken since `before`.
void check_no_effect(const seam_device *on, const statistics *before);

// Whether every driver of the device's API tells how many parameters a kernel has.
bool counts_parameters(const seam_device *on);
// Threads that need one group more than the device has on an axis; 0 if no size_t holds that many.
size_t past_the_grid(const seam_device *on, size_t axis, size_t group);

// One poll, and polls until the ticket is covered.
bool is_pending(seam_device *on, seam_ticket ticket);
void poll_until_covered(seam_device *on, seam_ticket ticket);

// ---- Things ------------------------------------------------------------------------------------

// Dates the file's last change an hour back, as for a file that was not saved just now.
void backdate(const temp_file *file);

// A zero-filled memfd, which stands in for a dma-buf. It is closed when the case ends. Gives -1 on
// systems that have no dma-bufs.
int make_dmabuf(size_t size);

// An image of `count` words, in rows of up to 256, which the caller releases. Skips the case on a
// device that has no images.
seam_image *create_word_image(seam_device *on, size_t count);
// The same, released when the case ends.
seam_image *word_image(size_t count);
seam_layout layout_of(const seam_image *image);

// to = from + amount, as the arguments of the rig's kernel.
typedef struct addition {
    seam_arg args[3];
    seam_grid grid;
} addition;

addition adding(seam_arg from, seam_arg to, uint32_t amount);

#endif
