// Which of the host's writes break which promise.
#include "inspect/check/host.h"

#include "inspect/check/check.h"
#include "inspect/check/shadow.h"

#include <stdlib.h>
#include <string.h>

typedef enum breach {
    BREACH_IN_FLIGHT,
    BREACH_CONSTANT,
    BREACH_MANUAL,
    BREACH_TRACK
} breach;

typedef struct sm_shadow {
    sm_ranges granted; // what the host may write although no wait has covered the buffer
    unsigned char bytes[];
} sm_shadow;

// What a released buffer leaves on its host block.
typedef struct sm_former {
    sm_name name;
    size_t size;
    uint64_t number; // among `releases`
} sm_former;

// A stale pointer into memory that has been reused cannot be told from the new owner's.
#define RELEASES_BEFORE_REUSE 64
static _Atomic uint64_t releases;

static void tell(seam_buffer *buffer, breach kind, sm_damage damage)
{
    static const char *const words[] = {
        [BREACH_IN_FLIGHT] =
            "while work on it was in flight, or before a wait had handed those bytes back. Wait "
            "first, with seam_finish, seam_wait or seam_host_access, which needs SEAM_ACCESS_WRITE "
            "and gives only its own span. seam_drain does not count.",
        [BREACH_CONSTANT] = "after its first use, which breaks the promise of SEAM_CONSTANT. Drop "
                            "the flag, or use SEAM_READ_ONLY.",
        [BREACH_MANUAL] = "without asking, which breaks the promise of SEAM_MANUAL. Call "
                          "seam_host_access with SEAM_ACCESS_WRITE first, again after each use.",
        [BREACH_TRACK] = "in a way that tracking cannot see, such as DMA or another mapping, which "
                         "breaks the promise of SEAM_TRACK. Name such writes with "
                         "seam_host_access, or drop the flag.",
    };
    if (damage.count > 0)
        sm_find(&sm_check_of(buffer->device)->findings, sm_scramble(buffer->id) + kind,
                "the host wrote bytes %zu to %zu of %s (%zu changed) %s", damage.range.begin,
                damage.range.end, sm_buffer_name(buffer).text, (size_t)damage.count, words[kind]);
}

// Compares the bytes of `range`, less those in `spared`.
static sm_damage compare(seam_buffer *buffer, sm_range range, const sm_ranges *spared)
{
    sm_damage damage = {0};
    sm_device_unlock(buffer->device);
    for (sm_range rest = range, part; sm_ranges_next(spared, &rest, &part);) {
        sm_shadow_compare(buffer->shadow->bytes, buffer->host, (sm_range){range.begin, part.begin},
                          &damage);
        range.begin = part.end;
    }
    sm_shadow_compare(buffer->shadow->bytes, buffer->host, range, &damage);
    sm_device_lock(buffer->device);
    return damage;
}

static void check(seam_buffer *buffer, sm_range range, bool scanned)
{
    // Another device's stores would pass for the host's. After a loss, the host owns what is left.
    if (buffer->registration.has_peers || sm_timeline_is_lost(&buffer->device->timeline))
        return;
    const sm_coherence *state = &buffer->coherence;
    if ((buffer->flags & SEAM_CONSTANT) && state->ever_used)
        tell(buffer, BREACH_CONSTANT, compare(buffer, range, &(sm_ranges){0}));
    else if (!sm_buffer_is_idle(buffer))
        tell(buffer, BREACH_IN_FLIGHT, compare(buffer, range, &buffer->shadow->granted));
    else if (buffer->flags & SEAM_MANUAL)
        tell(buffer, BREACH_MANUAL, compare(buffer, range, &state->host_newer));
    else if (state->region && scanned)
        tell(buffer, BREACH_TRACK, compare(buffer, range, &state->host_newer));
}

void sm_host_check(seam_buffer *buffer, sm_range range)
{
    check(buffer, range, false);
}

void sm_host_stored(seam_buffer *buffer, const sm_ranges *set, sm_range window)
{
    sm_device_unlock(buffer->device);
    for (sm_range part; sm_ranges_next(set, &window, &part);)
        memcpy(buffer->shadow->bytes + part.begin, buffer->host + part.begin, sm_range_size(part));
    sm_device_lock(buffer->device);
}

// Without memory for the range, the buffer is no longer watched while it has work.
void sm_host_granted(seam_buffer *buffer, sm_range range)
{
    sm_ranges *granted = &buffer->shadow->granted;
    if (!sm_buffer_is_idle(buffer) && !sm_ranges_add(granted, range))
        sm_ranges_reset(granted, sm_buffer_whole(buffer));
}

void sm_host_yields(seam_buffer *buffer)
{
    sm_ranges *granted = &buffer->shadow->granted;
    bool is_idle = sm_buffer_is_idle(buffer);
    if (is_idle)
        check(buffer, sm_buffer_whole(buffer), true);
    sm_host_stored(buffer, is_idle ? &buffer->coherence.host_newer : granted,
                   sm_buffer_whole(buffer));
    sm_ranges_reset(granted, (sm_range){0, 0});
}

static void poison(seam_buffer *buffer, sm_range range)
{
    if (sm_range_size(range) == 0)
        return;
    if (!sm_buffer_is_idle(buffer))
        sm_host_check(buffer, range); // before the evidence goes
    sm_region *region = buffer->coherence.region;
    sm_device_unlock(buffer->device);
    if (region)
        sm_tracker_begin_store(region, range);
    memset(buffer->host + range.begin, SM_POISON, sm_range_size(range));
    if (region)
        sm_tracker_end_store(region, range);
    memset(buffer->shadow->bytes + range.begin, SM_POISON, sm_range_size(range));
    sm_device_lock(buffer->device);
}

void sm_host_outdated(seam_buffer *buffer, sm_range range)
{
    for (sm_range rest = range, part;
         sm_ranges_next(&buffer->coherence.device_newer, &rest, &part);) {
        poison(buffer, (sm_range){range.begin, part.begin});
        range.begin = part.end;
    }
    poison(buffer, range);
}

void sm_host_begins(seam_buffer *buffer)
{
    // The host cannot write a loaded file, and the driver copies managed memory when it likes.
    if (buffer->origin == SM_ORIGIN_LOADED || buffer->origin == SM_ORIGIN_ADOPTED)
        return;
    buffer->shadow = calloc(1, sizeof *buffer->shadow + buffer->size);
    if (!buffer->shadow) {
        sm_error_set("no host memory is left for a copy of it.");
        sm_findings_gap(&sm_check_of(buffer->device)->findings, sm_buffer_name(buffer).text);
        return;
    }
    for (sm_range rest = sm_buffer_whole(buffer), part;
         sm_ranges_next(&buffer->coherence.device_newer, &rest, &part);)
        poison(buffer, part);
}

void sm_host_ends(seam_buffer *buffer)
{
    sm_host_check(buffer, sm_buffer_whole(buffer));
    sm_ranges_free(&buffer->shadow->granted);
    free(buffer->shadow);
    buffer->shadow = NULL;
    sm_block *block = buffer->host_block;
    if (buffer->origin != SM_ORIGIN_ALLOCATED || !(block->former = malloc(sizeof(sm_former))))
        return;
    *block->former = (sm_former){sm_buffer_name(buffer), buffer->size, ++releases};
    sm_device_unlock(buffer->device);
    memset(block->host, SM_POISON, buffer->size);
    sm_device_lock(buffer->device);
}

bool sm_block_is_withheld(const sm_block *block)
{
    return releases - block->former->number < RELEASES_BEFORE_REUSE;
}

void sm_block_leaves(sm_block *block)
{
    sm_damage damage = sm_poison_compare(block->host, block->former->size);
    if (damage.count > 0)
        sm_find(NULL, 0,
                "use after release: the host wrote bytes %zu to %zu of %s (%zu of them). The "
                "address from seam_buffer_data ends with the buffer, so release it later.",
                damage.range.begin, damage.range.end, block->former->name.text,
                (size_t)damage.count);
    free(block->former);
    block->former = NULL;
}
