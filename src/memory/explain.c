// How a buffer is placed, why, and what would make it shared.
#include "memory/explain.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct text {
    char chars[1024];
    size_t length;
} text;

SM_PRINTF(2) static void add(text *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(out->chars + out->length, sizeof out->chars - out->length, format, args);
    va_end(args);
    out->length = SM_MIN(out->length + (size_t)SM_MAX(length, 0), sizeof out->chars - 1);
}

// What shares on a device that takes none of the caller's memory.
static void add_remedy_without_import(text *out, const sm_sharing *sharing)
{
    if (sharing->shared == SM_SHARED_STABLE)
        add(out, " Memory from seam_buffer_alloc can be shared.");
    else if (sharing->shared == SM_SHARED_MOVABLE)
        add(out, " Memory from seam_buffer_alloc with SEAM_MANUAL can be shared.");
    else
        add(out, " No memory can be shared on it through this API.");
}

static void add_why_not_shared(text *out, const seam_buffer *buffer)
{
    const sm_facts *facts = &buffer->device->driver->facts;
    const sm_sharing *sharing = &facts->sharing;
    const char *allocate = "Allocate it with seam_host_alloc or seam::allocator.";
    switch (buffer->placement.reason) {
    case SEAM_REASON_REQUESTED:
        add(out, "SEAM_MIRROR asked for that. Without the flag it is shared where it can be.");
        break;
    case SEAM_REASON_ADOPTED:
        add(out, "its owner made it managed, so the driver keeps two copies. Shared storage would "
                 "keep one.");
        break;
    case SEAM_REASON_DISCRETE:
        add(out, "kernels on %s read its own memory far faster than the host's.", facts->name);
        if (sharing->import != SM_IMPORT_NONE && !sharing->copies)
            add(out, " SEAM_IN_PLACE would share it over the link all the same.");
        else
            add_remedy_without_import(out, sharing);
        break;
    case SEAM_REASON_NO_IMPORT:
        add(out, "the driver of %s cannot use %s in place.", facts->name,
            buffer->origin != SM_ORIGIN_HANDLE                  ? "the caller's memory"
            : buffer->imported->handle.kind == SM_HANDLE_DMABUF ? "a dma-buf"
                                                                : "an IOSurface");
        if (sharing->import == SM_IMPORT_NONE)
            add_remedy_without_import(out, sharing);
        else
            add(out, " Memory from seam_host_alloc can be shared.");
        break;
    case SEAM_REASON_DRIVER_COPIES:
        if (!sharing->copies) {
            add(out,
                "it is a private mapping of a file, and the driver of %s would copy its pages "
                "to lock them. Load the file with seam_buffer_load.",
                facts->name);
            break;
        }
        add(out, "the driver of %s accepts host memory, but a probe saw it work on a copy.",
            facts->name);
        add_remedy_without_import(out, sharing);
        break;
    case SEAM_REASON_ADDRESS:
        add(out, "its address ends in 0x%03x, and this driver imports only multiples of %zu. %s",
            (unsigned)((uintptr_t)buffer->host & 0xFFF), sharing->address_multiple,
            buffer->origin == SM_ORIGIN_LOADED ? "Load it from such an offset." : allocate);
        break;
    case SEAM_REASON_SIZE:
        add(out,
            "its size is %zu, and this driver imports only multiples of %zu. Round the size "
            "up, or wrap a whole block from seam_host_alloc.",
            buffer->size, sharing->size_multiple);
        break;
    case SEAM_REASON_PAGE_IN_USE:
        add(out,
            "another shared buffer lies in one of its pages, and this driver imports a page "
            "only once. %s",
            allocate);
        break;
    case SEAM_REASON_READ_ONLY:
        add(out, "this driver cannot import memory that may be mapped read-only. %s",
            buffer->origin == SM_ORIGIN_LOADED
                ? "Read the file into memory from seam_buffer_alloc."
                : "If it is writable, drop SEAM_READ_ONLY and SEAM_CONSTANT.");
        break;
    case SEAM_REASON_TOO_LARGE:
        add(out,
            "rounded out to pages of %zu it passes the limit of %zu bytes for one buffer. "
            "Split it.",
            sharing->granule, facts->max_buffer);
        break;
    case SEAM_REASON_CHECK_MODE:
        add(out, "check mode mirrors every buffer that it may. Without it, or with SEAM_IN_PLACE, "
                 "it is shared.");
        break;
    default:
        add(out,
            "the driver refused to share this memory (%s) Drivers most often take memory "
            "from seam_buffer_alloc or seam_host_alloc.",
            buffer->refusal ? buffer->refusal : "no reason kept.");
    }
}

static void add_what_moves(text *out, const seam_buffer *buffer)
{
    if (buffer->flags & SEAM_CONSTANT) {
        add(out, " It is uploaded once");
    } else if (buffer->flags & SEAM_MANUAL) {
        add(out, " Only what seam_host_access names is moved");
    } else if (!buffer->host) {
        add(out, " Nothing moves until its address is asked for.");
        return;
    } else if (buffer->coherence.region) {
        size_t resting = sm_tracker_resting(buffer->coherence.region);
        add(out, " Writes are tracked, so only written pages are uploaded");
        if (resting > 0)
            add(out, " (for now also %zu bytes that are rewritten too densely to watch)", resting);
    } else if (buffer->flags & SEAM_TRACK) {
        add(out, " Writes are not tracked (%s), so all of it is uploaded after each wait",
            buffer->coherence.untracked);
    } else {
        add(out,
            " All of it is uploaded after each wait (SEAM_TRACK or SEAM_MANUAL would move less)");
    }

    if (buffer->origin == SM_ORIGIN_ADOPTED || !buffer->host)
        add(out, ".");
    else if (buffer->shadow)
        add(out, ", through staging memory, as always in check mode.");
    else if (buffer->host_block && buffer->host_block->memory)
        add(out, ", by DMA from pinned memory.");
    else if ((buffer->flags & SEAM_PIN) && buffer->origin != SM_ORIGIN_ALLOCATED)
        add(out, ", through staging memory, as it could not be pinned: %s",
            buffer->refusal ? buffer->refusal : "this driver does not pin such memory.");
    else
        add(out, ", through staging memory.");
}

static void add_why_shared(text *out, const seam_buffer *buffer)
{
    const sm_facts *facts = &buffer->device->driver->facts;
    if (buffer->placement.reason == SEAM_REASON_EMPTY)
        add(out, "it has no bytes, so nothing moves.");
    else if (buffer->placement.reason == SEAM_REASON_ADOPTED)
        add(out, "its owner put it in memory that both sides use.");
    else if (buffer->placement.reason == SEAM_REASON_REQUESTED)
        add(out, "SEAM_IN_PLACE asked for that. Kernels reach it over the link, which is far "
                 "slower than the device's own memory.");
    else
        add(out, "%s works on host memory in place%s.", facts->name,
            buffer->aligned.count || buffer->was_realigned ? "" : ", so nothing is copied");
    if (buffer->skew % 16 != 0)
        add(out, " Its address is no multiple of 16, so it passes through scratch memory for a "
                 "kernel whose .alignment does not allow that.");
}

const char *seam_buffer_explain(const seam_buffer *buffer)
{
    static _Thread_local text out;
    if (!buffer)
        return "no buffer";
    if (sm_buffer_check_alive(buffer, __func__) != SEAM_OK)
        return "the buffer has been released";
    if (sm_device_inherited(buffer->device))
        return "the buffer belongs to the parent process";
    seam_placement placement = seam_buffer_placement(buffer);
    out.length = 0;
    sm_device_lock(buffer->device);
    add(&out, "%s: ", seam_placement_name(placement));
    if (placement == SEAM_PLACED_SHARED) {
        add_why_shared(&out, buffer);
    } else if (placement == SEAM_PLACED_MIRRORED) {
        add_why_not_shared(&out, buffer);
        add_what_moves(&out, buffer);
    } else {
        add(&out, "%s, so the host reaches it only through seam_copy.",
            buffer->origin == SM_ORIGIN_ADOPTED ? "its owner put it in the device's memory"
                                                : "SEAM_DEVICE_ONLY asked for no host copy");
    }
    if (buffer->block && buffer->block->memory->no_offsets)
        add(&out, " This driver binds it only at its start, so any other span passes through "
                  "scratch memory.");
    if (buffer->aligned.count > 0)
        add(&out,
            " Kernels cannot bind %zu of its spans where they lie, so those %zu bytes are copied "
            "once, to aligned memory that the device keeps.",
            buffer->aligned.count, buffer->aligned.bytes);
    if (buffer->was_realigned)
        add(&out, " Some of its spans are copied through scratch memory at each dispatch. Start "
                  "them at multiples of SEAM_LIMIT_BINDING_ALIGNMENT, and end them on a whole "
                  "element.");
    if (buffer->origin == SM_ORIGIN_LOADED && buffer->size > 0 && !buffer->from.file)
        add(&out,
            " Its file was copied into memory, as the process has too few descriptors to keep "
            "it open. Raise the limit on open files.");
    sm_device_unlock(buffer->device);
    return out.chars;
}

seam_status sm_fail_not_shared(const seam_buffer *buffer)
{
    text why = {.length = 0};
    add_why_not_shared(&why, buffer);
    return sm_fail(SEAM_ERROR_NOT_SHARED, "%s cannot be shared: %s Or drop SEAM_IN_PLACE.",
                   sm_buffer_name(buffer).text, why.chars);
}

const char *seam_placement_name(seam_placement placement)
{
    static const char *const names[] = {
        [0] = "unknown",
        [SEAM_PLACED_SHARED] = "shared",
        [SEAM_PLACED_MIRRORED] = "mirrored",
        [SEAM_PLACED_DEVICE] = "device",
    };
    return names[(size_t)placement < SM_COUNT(names) ? placement : 0];
}

const char *seam_reason_name(seam_reason reason)
{
    static const char *const names[] = {
        [0] = "unknown",
        [SEAM_REASON_UNIFIED] = "unified",
        [SEAM_REASON_REQUESTED] = "requested",
        [SEAM_REASON_ADOPTED] = "adopted",
        [SEAM_REASON_EMPTY] = "empty",
        [SEAM_REASON_DISCRETE] = "discrete",
        [SEAM_REASON_NO_IMPORT] = "no-import",
        [SEAM_REASON_DRIVER_COPIES] = "driver-copies",
        [SEAM_REASON_ADDRESS] = "address",
        [SEAM_REASON_SIZE] = "size",
        [SEAM_REASON_PAGE_IN_USE] = "page-in-use",
        [SEAM_REASON_READ_ONLY] = "read-only",
        [SEAM_REASON_IMPORT_REFUSED] = "import-refused",
        [SEAM_REASON_TOO_LARGE] = "too-large",
        [SEAM_REASON_CHECK_MODE] = "check-mode",
    };
    return names[(size_t)reason < SM_COUNT(names) ? reason : 0];
}

const char *seam_tracking_problem(void)
{
    return sm_tracker_problem();
}
