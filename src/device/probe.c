// A driver's capability flags prove nothing, and neither does a map that returns our pointer: a
// driver that copies does that too.
#include "device/probe.h"

#include <string.h>

// The host changes the first half behind the driver's back, the device copies it to the second,
// and the host looks there, again without telling the driver.
static bool round_trip(seam_device *device, sm_memory *memory, unsigned char *data, size_t half,
                       unsigned char value)
{
    // A copy lane is not held up by whatever the owner of an adopted queue has put there.
    sm_timeline *timeline = &device->timeline;
    sm_encoder encoder = sm_device_encoder(device);
    if (device->driver->facts.has_copy_lanes && !memory->kernels_only)
        encoder.lane = SM_LANE_UP;
    memset(data, value, half);
    sm_device_lock(device);
    seam_status status =
        sm_encode_copy(&encoder, (sm_place){memory, half}, (sm_place){memory, 0}, half);
    bool finished =
        sm_timeline_wait(timeline, encoder.lane, sm_timeline_latest(timeline, encoder.lane),
                         SEAM_FOREVER) == SEAM_OK;
    if (!finished)
        sm_timeline_drain(timeline);
    sm_device_unlock(device);
    return finished && status == SEAM_OK && memcmp(data, data + half, half) == 0 &&
           data[half] == value;
}

static bool shares(seam_device *device, unsigned char *data, size_t size)
{
    sm_driver *driver = device->driver;
    sm_memory *memory;
    if (driver->api->memory_import(driver, SM_MEMORY_SHARED, data, size, false, &memory) != SEAM_OK)
        return false;
    // Twice, because some drivers fill their copy only at its first use.
    size_t half = sm_round_down(size / 2, 16);
    bool shared = round_trip(device, memory, data, half, 0x5A) &&
                  round_trip(device, memory, data, half, 0xC3);
    driver->api->memory_free(driver, memory);
    return shared;
}

void sm_probe_sharing(seam_device *device)
{
    sm_sharing *sharing = &device->driver->facts.sharing;
    if (!sharing->needs_probe || sharing->import == SM_IMPORT_NONE)
        return;
    size_t page = sm_page_size();
    sm_pages pages;
    sharing->copies = true;
    if (!sm_pages_alloc(4 * page, page, &pages))
        return;
    sharing->copies = !shares(device, pages.data, 2 * page);
    // Some drivers share whole pages only, and silently copy the rest.
    if (!sharing->copies && sharing->import == SM_IMPORT_EXACT &&
        !shares(device, pages.data + sharing->address_multiple, page + sharing->size_multiple))
        sharing->address_multiple = sharing->size_multiple = page;
    sm_pages_free(&pages);
}
