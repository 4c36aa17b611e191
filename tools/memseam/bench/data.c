// Makes and checks random data, on every core where there is much of it.
#include "data.h"

#include "job.h"
#include "machine.h"
#include "os/thread.h"
#include "problem.h"

enum {
    MOST_THREADS = 32,
    LANES = 16,
    LEAST_SLICE = 1 << 22 // words that are worth a thread
};

// The finaliser of SplitMix64.
static uint32_t mix(uint64_t value)
{
    value *= UINT64_C(0x9E3779B97F4A7C15);
    value = (value ^ value >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    value = (value ^ value >> 27) * UINT64_C(0x94D049BB133111EB);
    return (uint32_t)(value >> 32);
}

uint32_t random_word(void)
{
    static uint64_t drawn;
    return mix(++drawn);
}

static uint32_t weigh(uint32_t word, size_t index)
{
    return word * (uint32_t)(2 * index + 1);
}

typedef struct slice {
    uint32_t *words;
    size_t begin, end, step;
    uint64_t seed;
    uint32_t sum;
} slice;

static void *fill_slice(void *context)
{
    slice *part = context;
    uint32_t sum = 0;
    for (size_t i = part->begin; i < part->end; i++) {
        uint32_t word = mix(part->seed + i);
        part->words[i] = word;
        sum += weigh(word, i);
    }
    part->sum = sum;
    return NULL;
}

// Blocks of a fixed length, with a sum for each lane, are what compilers turn into vector code.
static uint32_t sum_blocks(const uint32_t *words, size_t *at, size_t end)
{
    uint32_t sums[LANES] = {0}, total = 0;
    for (; *at + LANES <= end; *at += LANES)
        for (uint32_t lane = 0; lane < LANES; lane++)
            sums[lane] += words[*at + lane] * (2 * ((uint32_t)*at + lane) + 1);
    for (size_t lane = 0; lane < LANES; lane++)
        total += sums[lane];
    return total;
}

static void *sum_slice(void *context)
{
    slice *part = context;
    size_t i = part->begin;
    uint32_t sum = part->step == 1 ? sum_blocks(part->words, &i, part->end) : 0;
    for (; i < part->end; i += part->step)
        sum += weigh(part->words[i], i);
    part->sum = sum;
    return NULL;
}

// Splits `whole`, which begins at 0, and returns the total of the slices' sums.
static uint32_t run_in_slices(void *(*work)(void *), slice whole)
{
    size_t count = whole.step > 1 ? 1 : 1 + whole.end / LEAST_SLICE;
    if (count > 1 && count > host_cores())
        count = host_cores();
    if (count > MOST_THREADS)
        count = MOST_THREADS;

    slice parts[MOST_THREADS];
    sm_thread threads[MOST_THREADS];
    bool started[MOST_THREADS];
    for (size_t i = 0; i < count; i++) {
        bool last = i + 1 == count;
        parts[i] = whole;
        parts[i].begin = whole.end / count * i;
        parts[i].end = last ? whole.end : whole.end / count * (i + 1);
        started[i] = !last && sm_thread_start(&threads[i], work, &parts[i]);
        if (!started[i])
            work(&parts[i]);
    }
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (started[i])
            sm_thread_join(threads[i]);
        sum += parts[i].sum;
    }
    return sum;
}

static size_t word_count(const data *host)
{
    return host->size / sizeof *host->words;
}

data data_fill(void *memory, size_t size)
{
    data host = {memory, size, 0};
    slice whole = {memory, 0, word_count(&host), 1, (uint64_t)random_word() << 32, 0};
    host.sum = run_in_slices(fill_slice, whole);
    return host;
}

uint32_t data_checksum(const data *host, size_t step)
{
    return run_in_slices(sum_slice, (slice){host->words, 0, word_count(host), step, 0, 0});
}

data data_front(const data *whole, size_t size)
{
    data front = {whole->words, size, 0};
    front.sum = data_checksum(&front, 1);
    return front;
}

void data_edit(data *host, size_t index)
{
    uint32_t change = random_word() | 1;
    host->words[index] += change;
    host->sum += weigh(change, index);
}

void data_edit_samples(data *host)
{
    for (size_t i = 0; i < word_count(host); i += SAMPLE_STEP)
        data_edit(host, i);
}

void data_expect_adds(data *host, uint32_t times)
{
    // The first n odd numbers add up to n squared.
    uint32_t count = (uint32_t)word_count(host);
    host->sum += times * ADDED * count * count;
}

static bool compare(const char *side, uint32_t seen, uint32_t expected)
{
    return seen == expected ||
           fail("wrong bytes on the %s: their checksum is %08x, not %08x", side, seen, expected);
}

bool data_check(const data *host)
{
    return compare("host", data_checksum(host, 1), host->sum);
}

bool data_check_sums(const data *host, size_t step, const uint32_t *sums, size_t count)
{
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += sums[i];
    return compare("device", total, step == 1 ? host->sum : data_checksum(host, step));
}

// Knuth's selection sampling: every set of `count` pages is equally likely.
void choose_edits(size_t pages, size_t count, uint32_t *indices)
{
    size_t page_words = host_page_size() / sizeof(uint32_t);
    size_t chosen = 0;
    for (size_t page = 0; chosen < count; page++)
        if ((uint64_t)random_word() * (pages - page) >> 32 < count - chosen)
            indices[chosen++] = (uint32_t)(page * page_words + random_word() % page_words);
}
