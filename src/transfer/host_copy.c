// The copies themselves, and the ways that suit each size and kind of memory.
#include "transfer/host_copy.h"

#include "base/numbers.h"
#include "os/compiler.h"
#include "os/file.h"
#include "os/pages.h"

#include <string.h>

#if defined(SM_X86_64)
#include <emmintrin.h>
#endif

#define SMALLEST_TASK (64 * SM_KIB)
// The threads' tasks together, at most. Longer ones would keep the link waiting for a chunk's last,
// which matters less where it waits for a few threads anyway.
#define ALL_TASKS (2 * SM_MIB)
// A disk is fastest with long reads.
#define SMALLEST_FILE_TASK (128 * SM_KIB)
#define FILE_TASK SM_MIB
// Threads that fault pages in under one page table wait for its lock.
#define UNTOUCHED_TASK SM_MIB
// The caches are taken to hold the first of these for one job, and no more than the second in all.
#define SMALL_JOB (8 * SM_MIB)
#define LARGE_JOB (32 * SM_MIB)
// Up to so many threads copy more slowly than a fast link moves.
#define FEW_THREADS 6
#define LINE 64
#define PAGE 4096

// The link reads lines from the last-level cache fastest, from memory nearly as fast, and at half
// that rate from the cache of the core that wrote them. That is where they still are if the link
// has been waiting for them.
static bool packs_past_caches(size_t bytes, size_t threads, bool link_is_idle)
{
    return bytes >= 512 * SM_KIB &&
           (threads <= FEW_THREADS || (link_is_idle && bytes <= LARGE_JOB));
}

void sm_host_copy_plan(sm_host_copy *copy, size_t bytes, size_t helpers, bool link_is_idle)
{
    size_t threads = helpers + 1;
    size_t share = SM_MIN(bytes / 16, threads <= FEW_THREADS ? 2 * ALL_TASKS : ALL_TASKS) / threads;
    copy->task_bytes = sm_round_down(SM_MAX(share, SMALLEST_TASK), 4 * PAGE);
    if (copy->host.file >= 0)
        copy->task_bytes =
            SM_MIN(SM_MAX(sm_round_up(bytes / 16 / threads, PAGE), SMALLEST_FILE_TASK), FILE_TASK);
    bool streams =
        copy->packs ? packs_past_caches(bytes, threads, link_is_idle) : bytes >= SMALL_JOB;
    copy->streams = !streams ? 0 : copy->packs && bytes > LARGE_JOB ? 4 : 1;
    copy->populates = false;
}

void sm_host_copy_look_at(sm_host_copy *copy, size_t offset, size_t size)
{
    if (size < 4 * SM_MIB || sm_page_is_resident(copy->host.data + offset + size / 2))
        return;
    copy->populates = true;
    copy->streams = 0; // the system has just cleared each page, so it is in the cache
    if (size >= LARGE_JOB)
        copy->task_bytes = UNTOUCHED_TASK;
}

// A plain store first reads its cache line, which doubles the traffic of a large copy. A core's
// prefetcher stops at the end of a page, so it fetches more from several pages at once.
static void stream(unsigned char *to, const unsigned char *from, size_t size, size_t pages)
{
    size_t done = 0;
#if defined(SM_X86_64)
    size_t block = pages * PAGE, ahead = pages > 1 ? block : 16 * LINE;
    done = SM_MIN(size, -(uintptr_t)to % LINE);
    memcpy(to, from, done);
    while (done + LINE <= size) {
        size_t rows = size - done >= block ? pages : 1;
        size_t width = SM_MIN(PAGE, sm_round_down(size - done, LINE));
        for (size_t column = done; column < done + width; column += LINE)
            for (size_t at = column; at < column + rows * PAGE; at += PAGE) {
                if (rows > 1)
                    _mm_prefetch((const char *)from + at + ahead, _MM_HINT_T1);
                else
                    _mm_prefetch((const char *)from + at + ahead, _MM_HINT_T0);
                for (size_t part = at; part < at + LINE; part += 16)
                    _mm_stream_si128((void *)(to + part),
                                     _mm_loadu_si128((const void *)(from + part)));
            }
        done += rows * width;
    }
#else
    (void)pages;
#endif
    memcpy(to + done, from + done, size - done);
}

static void copy_memory(const sm_host_copy *copy, unsigned char *to, const unsigned char *from,
                        size_t size)
{
    if (copy->streams > 0)
        stream(to, from, size, copy->streams);
    else
        memcpy(to, from, size);
}

static void pack_parts(const sm_host_copy *copy, unsigned char *to, size_t offset, size_t size)
{
    const sm_host_part *part = copy->host.parts;
    for (size_t count = copy->host.part_count; count > 1;) {
        size_t half = count / 2;
        if (part[half].offset <= offset)
            part += half;
        count -= half;
    }
    for (size_t done = 0, step; done < size; done += step, part++) {
        size_t within = offset + done - part->offset;
        step = SM_MIN(size - done, part->size - within);
        copy_memory(copy, to + done, part->data + within, step);
    }
}

void sm_host_copy_bytes(sm_host_copy *copy, unsigned char *stage, size_t at, size_t offset,
                        size_t size)
{
    const sm_host_bytes *host = &copy->host;
    if (!copy->packs) {
        if (copy->populates)
            sm_pages_populate(host->data + offset, size);
        copy_memory(copy, host->data + offset,
                    copy->readable ? copy->readable + offset : stage + at, size);
    } else if (host->file >= 0) {
        if (!sm_file_read(host->file, stage + at, size, host->file_offset + offset))
            copy->failed = true;
    } else if (host->part_count > 0) {
        pack_parts(copy, stage + at, offset, size);
    } else {
        copy_memory(copy, stage + at, host->data + offset, size);
    }
}

void sm_host_copy_fence(const sm_host_copy *copy)
{
#if defined(SM_X86_64)
    if (copy->streams)
        _mm_sfence();
#else
    (void)copy;
#endif
}
