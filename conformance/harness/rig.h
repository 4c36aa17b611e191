// What cases are written with: the device, its kernels, and memory that is used as its flags ask.
// Whatever these functions make is released when the case ends.
#ifndef CONFORMANCE_RIG_H
#define CONFORMANCE_RIG_H

#include "check.h"
#include "system.h"

// The memseam command links the suite beside its benchmark, which has functions of these names.
#define rig_open suite_rig_open
#define rig_close suite_rig_close
#define queue_sum suite_queue_sum

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define WORD sizeof(uint32_t)

// ---- Devices (devices.c) -----------------------------------------------------------------------

extern seam_device *device;    // under test, and shared by all cases
extern const variant *current; // the way that this run of the case makes its buffers
extern size_t page;            // bytes

seam_status rig_open(void);
void rig_close(void);

// The same GPU opened again: once for all cases, or afresh for this one.
seam_device *second_device(void);
seam_device *fresh_device(void);

size_t sized(size_t quick, size_t normal, size_t heavy);
double now_ms(void);
void rest(void); // between polls

// Waits for all work: by seam_finish and by a ticket in turn, since results take different ways.
void finish(void);
extern _Thread_local size_t finish_turn;

// Bytes that `device` has moved since `start_counting`.
void start_counting(void);
uint64_t uploaded(void);
uint64_t downloaded(void);
uint64_t realigned(void);

// ---- Work (work.c) -----------------------------------------------------------------------------

typedef struct add_values {
    uint32_t count, amount;
} add_values;

// The kernel behind `add`, for `device` or the second one. It takes two spans and `add_values`.
seam_kernel *add_kernel(seam_device *on);
seam_kernel_desc add_desc(void);
void release_kernels(void);

// Queues out[i] = in[i] + amount for the first `count` words.
seam_status try_add(seam_arg in, seam_arg out, size_t count, uint32_t amount);
void add(seam_span in, seam_span out, uint32_t amount);
void add_to(seam_span span, uint32_t amount);
void fill_words(seam_span span, uint32_t word);

// Queues a sum of the span's words. After a wait, `total` gives it.
seam_buffer *queue_sum(seam_span span);
uint32_t total(seam_buffer *sum);

// Queues out[i] = i over a grid, x fastest.
void queue_ramp(seam_span out, seam_grid grid);
// The same for SLOW_WORDS words, after about `ms` of arithmetic.
#define SLOW_WORDS 64
void queue_slow_ramp(seam_span out, double ms);
// Starts about `ms` of work on a buffer of its own.
seam_ticket keep_busy(double ms);
// Those two measure the device at first use, and so wait for it. This does it beforehand.
void measure_speed(void);
// For a case whose work was shorter than it asked: a busy machine may have misled the first try.
void measure_speed_again(void);

// ---- Memory (memory.c) -------------------------------------------------------------------------

// Uninitialised, from malloc.
void *heap(size_t size);
// Zero-filled and page-aligned, between two pages that fault when touched.
unsigned char *guarded_pages(size_t size);
// Host copies of `count` words that start at `first` and rise by `step`, and of bytes i mod 251.
uint32_t *words(size_t count, uint32_t first, uint32_t step);
unsigned char *pattern(size_t size);
void write_pattern(unsigned char *to, size_t size);

// Defers the release of a buffer that a call made, and skips the case if it was refused for
// SEAM_IN_PLACE.
seam_buffer *keep(seam_status status, seam_buffer *const *made);
seam_buffer *wrap(seam_device *on, void *data, size_t size, seam_flags flags);
seam_buffer *alloc(seam_device *on, size_t size, seam_flags flags);
void release(seam_buffer *buffer);

// A buffer of the current variant that holds `contents`, or zeros for NULL.
seam_buffer *make(size_t size, const void *contents);
seam_buffer *make_words(size_t count, uint32_t first, uint32_t step);

// Host reads and writes, with no call but those that the buffer's flags demand. The case has
// waited first. A device-only buffer is reached through a copy.
const unsigned char *peek(seam_span span);
void poke(seam_span span, const void *bytes);
// What work on the device finds in the span.
const unsigned char *device_view(seam_span span);

// A field of /proc/self/status such as "RssAnon", in bytes. Skips the case where there is none.
uint64_t process_bytes(const char *field);

// A file with these contents, open for reading and writing.
typedef struct temp_file {
    char path[512];
    int fd;
} temp_file;
temp_file *make_file(const void *contents, size_t size);
void *map_file(int fd, size_t size, mapping_kind kind);

#endif
