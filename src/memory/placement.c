// The placement rules.
#include "memory/placement.h"

#include "base/numbers.h"

static sm_placement mirror(seam_reason reason)
{
    return (sm_placement){SM_BY_MIRROR, reason};
}

// Why this device imports no memory at all, or 0.
static seam_reason device_obstacle(const sm_sharing *sharing)
{
    if (sharing->import == SM_IMPORT_NONE)
        return SEAM_REASON_NO_IMPORT;
    return sharing->copies ? SEAM_REASON_DRIVER_COPIES : 0;
}

// Why it cannot import this memory, or 0.
static seam_reason memory_obstacle(const sm_facts *facts, const sm_request *request)
{
    const sm_sharing *sharing = &facts->sharing;
    bool lenient = sharing->read_only_multiple && sm_flags_read_only(request->flags);
    if (!sm_is_aligned(request->address,
                       lenient ? sharing->read_only_multiple : sharing->address_multiple))
        return SEAM_REASON_ADDRESS;
    if (sharing->import == SM_IMPORT_PAGES) {
        size_t lead = request->address % sharing->granule;
        if (sm_round_up(lead + request->size, sharing->granule) > facts->max_buffer)
            return SEAM_REASON_TOO_LARGE;
    }
    if (request->origin == SM_ORIGIN_WRAPPED && !request->has_room && !lenient &&
        !sm_is_aligned(request->size, sharing->size_multiple))
        return SEAM_REASON_SIZE; // a mapping of our own has room to round up
    if (sharing->exclusive_pages && request->page_in_use)
        return SEAM_REASON_PAGE_IN_USE;
    if (sm_flags_read_only(request->flags) && !sharing->imports_read_only)
        return SEAM_REASON_READ_ONLY;
    return request->is_private_file ? SEAM_REASON_DRIVER_COPIES : 0;
}

// Memory of the library's own choosing can keep every rule of address and size.
static sm_placement share_allocated(const sm_sharing *sharing, seam_flags flags, seam_reason why)
{
    if (sharing->shared == SM_SHARED_STABLE)
        return (sm_placement){SM_BY_DRIVER_MEMORY, why};
    seam_reason obstacle = device_obstacle(sharing);
    if (!obstacle)
        return (sm_placement){SM_BY_IMPORT, why};
    if (sharing->shared == SM_SHARED_MOVABLE && (flags & SEAM_MANUAL))
        return (sm_placement){SM_BY_DRIVER_MEMORY, why};
    return mirror(obstacle);
}

static sm_placement place_unchecked(const sm_facts *facts, const sm_request *request)
{
    const sm_sharing *sharing = &facts->sharing;
    if (request->flags & SEAM_DEVICE_ONLY)
        return (sm_placement){SM_BY_DEVICE_MEMORY, SEAM_REASON_REQUESTED};
    if (request->flags & SEAM_MIRROR)
        return mirror(SEAM_REASON_REQUESTED);
    if (request->size == 0)
        return (sm_placement){SM_BY_IMPORT, SEAM_REASON_EMPTY};
    if (!sharing->unified && !(request->flags & SEAM_IN_PLACE))
        return mirror(SEAM_REASON_DISCRETE);

    seam_reason why = sharing->unified ? SEAM_REASON_UNIFIED : SEAM_REASON_REQUESTED;
    if (request->origin == SM_ORIGIN_ALLOCATED)
        return share_allocated(sharing, request->flags, why);
    // Importing a dma-buf's CPU mapping as ordinary memory is undefined.
    if (request->origin == SM_ORIGIN_HANDLE)
        return request->imports_handle ? (sm_placement){SM_BY_HANDLE, why}
                                       : mirror(SEAM_REASON_NO_IMPORT);
    seam_reason obstacle = device_obstacle(sharing);
    if (!obstacle)
        obstacle = memory_obstacle(facts, request);
    return obstacle ? mirror(obstacle) : (sm_placement){SM_BY_IMPORT, why};
}

sm_placement sm_choose_placement(const sm_facts *facts, const sm_request *request)
{
    sm_placement placement = place_unchecked(facts, request);
    bool may_mirror = placement.reason == SEAM_REASON_UNIFIED && !(request->flags & SEAM_IN_PLACE);
    return request->checked && may_mirror ? mirror(SEAM_REASON_CHECK_MODE) : placement;
}
