// Random words in host memory, with the checksum that they should have. The checksum weighs word i
// by 2i + 1, so it sees misplaced words as well as stale ones, and an edit updates it cheaply.
#ifndef BENCH_DATA_H
#define BENCH_DATA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SAMPLE_STEP = 1 << 18 // words between samples: one in each MiB
};

typedef struct data {
    uint32_t *words;
    size_t size; // bytes
    uint32_t sum;
} data;

uint32_t random_word(void);

// Fills `size` bytes with new random words.
data data_fill(void *memory, size_t size);

// The first `size` bytes of `whole`, as they are now.
data data_front(const data *whole, size_t size);

// The checksum of every `step`th word, as they are now.
uint32_t data_checksum(const data *host, size_t step);

void data_edit(data *host, size_t index);

// Edits each sample, so that an old copy cannot pass for a new one.
void data_edit_samples(data *host);

// Notes that the add kernel has run over all the words `times` times.
void data_expect_adds(data *host, uint32_t times);

// These return false, with a problem, if the bytes are wrong. `data_check` reads the host's words;
// `data_check_sums` takes what the sum kernel made of the device's.
bool data_check(const data *host);
bool data_check_sums(const data *host, size_t step, const uint32_t *sums, size_t count);

// Chooses `count` of `pages` pages at random, and one word in each. `indices` receives the words.
void choose_edits(size_t pages, size_t count, uint32_t *indices);

#endif
