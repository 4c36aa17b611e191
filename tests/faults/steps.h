// The steps that scenarios are made of. Each makes its call, which may fail if a fault has struck,
// and keeps a flat array of what every buffer must hold. Refused work is not tried again, so it
// must have changed nothing. A refused wait, access or allocation must work the second time.
#ifndef TESTS_FAULTS_STEPS_H
#define TESTS_FAULTS_STEPS_H

#include "../unit/unit.h"
#include "inject.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

// A buffer of 32-bit words.
typedef struct item item;

typedef struct words {
    item *of;
    size_t first, count;
} words;

// Runs every scenario with no fault. What is alive afterwards, such as the lists of the drivers,
// lasts as long as the process, and anything above that is a leak. It is a cmocka setup.
int warm_up(void **state);

// Opens the device of MEMSEAM_DEVICE, unless it is open still.
void begin_run(const char *name);

// Releases what the run made, and checks the memory that was wrapped. A device that was lost is
// closed, and must leave nothing behind.
void end_run(void);
void close_devices(void);

seam_device *run_device(void);
bool run_lost_a_device(void);

item *wrap(size_t count, seam_flags flags);
item *alloc(size_t count, seam_flags flags);
item *load(size_t count, seam_flags flags);
item *wrap_on_cpu_too(item *original, seam_flags flags);
words all(item *of);

void host_write(words span);
void host_check(words span);
bool add(words to, words from, uint32_t amount); // false unless it was queued
void copy(words to, words from);
void fill(words span, size_t pattern_words);
void empty_scope(words span);
void submit(void);
void finish(void);
void release_later(item *of);
void close_handle(void); // the run's buffers keep the device alive

void set_word(words span, uint32_t value);
// From `channels` interleaved channels to as many planes.
void to_planes(words to, words from, size_t channels);
void sort_unique(words keys, words count);
// Like `add`, on as many threads as the word `threads` says.
bool add_indirect(words to, words from, uint32_t amount, words threads);

// The work between the first two is recorded. A replay gives each recorded `add` this amount.
void begin_recording(void);
void end_recording(void);
void replay(uint32_t amount);
void release_recording(void);

// An RGBA8 image, whose texels are its words. One over a buffer has all of that buffer's words, and
// where the device can make none, copies to and from it do nothing.
item *image(size_t count);
item *image_over(item *buffer);
// With SEAM_LAYOUT_BGR a copy converts, and so goes through scratch memory.
void to_image(item *to, words from, seam_layout_flags order);
void from_image(words to, item *from, seam_layout_flags order);

typedef struct scenario {
    const char *name;
    void (*run)(void);
} scenario;

// The scenarios whose names match a shell pattern, one after another. NULL starts and ends them.
extern const char *scenario_pattern;
const scenario *next_scenario(const scenario *last);

#endif
