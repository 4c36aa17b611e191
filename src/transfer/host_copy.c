// The copies themselves, and the ways that suit each size and kind of memory.
#include "transfer/host_copy.h"

#include "base/numbers.h"
#include "os/file.h"
#include "os/pages.h"

#include <string.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#define SMALLEST_TASK (32 * SM_KIB)
#define LARGEST_TASK (128 * SM_KIB)
// A disk is fastest with long reads.
#define FILE_TASK SM_MIB
// Threads that fault pages in under one page table wait for its lock.
#define UNTOUCHED_TASK SM_MIB
#define STREAMING_BYTES (8 * SM_MIB)

void sm_host_copy_plan(sm_host_copy *copy, size_t bytes, size_t helpers)
{
    size_t share = sm_round_up(bytes / (16 * (helpers + 1)), 4 * SM_KIB);
    copy->task_bytes = SM_MIN(SM_MAX(share, SMALLEST_TASK), LARGEST_TASK);
    if (copy->host.file >= 0)
        copy->task_bytes = SM_MIN(SM_MAX(share, LARGEST_TASK), FILE_TASK);
    // The link reads packed bytes fastest while they are still in the cache.
    copy->streams = !copy->packs && bytes >= STREAMING_BYTES;
    copy->populates = false;
}

void sm_host_copy_look_at(sm_host_copy *copy, size_t offset, size_t size)
{
    if (size < 4 * SM_MIB || sm_page_is_resident(copy->host.data + offset + size / 2))
        return;
    copy->populates = true;
    if (size >= 32 * SM_MIB)
        copy->task_bytes = UNTOUCHED_TASK;
}

// A plain store first reads its cache line, which doubles the traffic of a large copy.
static void stream(unsigned char *to, const unsigned char *from, size_t size)
{
#if defined(__x86_64__)
    size_t head = SM_MIN(size, -(uintptr_t)to % 64);
    memcpy(to, from, head);
    size_t done = head;
    for (; done + 64 <= size; done += 64) {
        __builtin_prefetch(from + done + 1024);
        for (size_t part = done; part < done + 64; part += 16)
            _mm_stream_si128((void *)(to + part), _mm_loadu_si128((const void *)(from + part)));
    }
    memcpy(to + done, from + done, size - done);
#else
    memcpy(to, from, size);
#endif
}

static void copy_memory(const sm_host_copy *copy, unsigned char *to, const unsigned char *from,
                        size_t size)
{
    if (copy->streams)
        stream(to, from, size);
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
#if defined(__x86_64__)
    if (copy->streams)
        _mm_sfence();
#else
    (void)copy;
#endif
}
