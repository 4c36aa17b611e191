// Loading a file that is not in the page cache, against the disk's own rate: a row of the group
// file.
#include "bench.h"

#ifdef __linux__

#include "machine.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    READERS = 8,
    READ_SIZE = 4 << 20
};

typedef struct cold_file {
    int fd;
    trial load;
    data contents; // in aligned memory, for the direct reads
    atomic_size_t next;
    atomic_int error;
} cold_file;

static bool count_cached_pages(const cold_file *file, size_t pages, size_t *out)
{
    void *view = mmap(NULL, file->contents.size, PROT_READ, MAP_SHARED, file->fd, 0);
    unsigned char *states = malloc(pages);
    bool known = view != MAP_FAILED && states && mincore(view, file->contents.size, states) == 0;
    *out = 0;
    for (size_t i = 0; known && i < pages; i++)
        *out += states[i] & 1;
    free(states);
    if (view != MAP_FAILED)
        munmap(view, file->contents.size);
    return known || skip("this system does not say which pages of a file are cached");
}

// Only pages that have been written out can be evicted.
static bool evict(const cold_file *file)
{
    size_t pages = file->contents.size / host_page_size(), cached;
    if (fdatasync(file->fd) != 0)
        return fail("cannot write a file in TMPDIR: %s", strerror(errno));
    posix_fadvise(file->fd, 0, 0, POSIX_FADV_DONTNEED);
    return count_cached_pages(file, pages, &cached) &&
           (cached <= pages / 100 ||
            skip("the file stays in memory after eviction; set TMPDIR to a folder on a disk"));
}

static bool evict_and_load(void *context, timing *out)
{
    const cold_file *file = context;
    return evict(file) && file->load.run(file->load.context, out);
}

static void *read_parts(void *context)
{
    cold_file *file = context;
    size_t size = file->contents.size;
    for (size_t at; !file->error && (at = atomic_fetch_add(&file->next, READ_SIZE)) < size;) {
        size_t part = size - at < READ_SIZE ? size - at : READ_SIZE;
        ssize_t got = pread(file->fd, (char *)file->contents.words + at, part, (off_t)at);
        if (got != (ssize_t)part)
            file->error = got < 0 ? errno : EIO;
    }
    return NULL;
}

static bool read_directly(void *context, timing *out)
{
    cold_file *file = context;
    data_fill(file->contents.words, file->contents.size); // touched, and unlike the file
    file->next = 0;
    pthread_t threads[READERS];
    size_t started = 0;
    timing start = timing_start(NULL);
    while (started < READERS && pthread_create(&threads[started], NULL, read_parts, file) == 0)
        started++;
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    *out = timing_stop(NULL, start);
    if (started < READERS)
        return fail("a thread cannot be started");
    if (file->error)
        return fail("cannot read a file in TMPDIR directly: %s", strerror(file->error));
    return data_check(&file->contents);
}

static void measure_disk(cold_file *file, unsigned runs, timing *out)
{
    int flags = fcntl(file->fd, F_GETFL);
    file->contents.words = seam_host_alloc(file->contents.size);
    if (!file->contents.words)
        fail("the host has no memory left");
    else if (fcntl(file->fd, F_SETFL, flags | O_DIRECT) != 0)
        skip("the disk's own rate is not known: the file system of TMPDIR has no direct reads");
    else
        measure_mean((trial){read_directly, file}, 0, runs, out);
    fcntl(file->fd, F_SETFL, flags);
    seam_host_free(file->contents.words);
}

static void measure_cold_file(bench *run, int fd, trial load, row *result)
{
    cold_file file = {.fd = fd, .load = load, .contents = run->heap};
    unsigned runs = plain_runs(run->repeats, run->heap.size);
    if (measure_mean((trial){evict_and_load, &file}, 0, runs, &result->own))
        measure_disk(&file, runs, &result->other);
}

#endif

void cold_file_row(bench *run, int fd, trial load)
{
    row result = new_row(run, UNIT_RATE, "the disk", "load a cold file");
#ifdef __linux__
    measure_cold_file(run, fd, load, &result);
#else
    (void)fd;
    (void)load;
    skip("this system cannot evict one file from its cache");
#endif
    finish_row(run, &result);
}
