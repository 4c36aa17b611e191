// Sees whether a driver really shares the memory that it imports. Its capability flags prove
// nothing, and neither does a map that returns our pointer: a driver that copies does that too.
#include "device/device.h"

#include <string.h>

// The host changes the first half behind the driver's back, the device copies it to the second,
// and the host looks there, again without telling the driver.
static bool round_trip(sm_engine *engine, sm_memory *memory, unsigned char *data, size_t half,
                       unsigned char value)
{
    // A copy lane is not held up by whatever the owner of an adopted queue has put there.
    sm_timeline *timeline = &engine->timeline;
    bool beside = engine->driver->facts.has_copy_lanes && !memory->kernels_only;
    sm_lane lane = beside ? SM_LANE_UP : SM_LANE_WORK;
    memset(data, value, half);
    seam_status status =
        sm_engine_copy(engine, lane, (sm_place){memory, half}, (sm_place){memory, 0}, half);
    if (sm_timeline_wait(timeline, lane, sm_timeline_latest(timeline, lane), SEAM_FOREVER, NULL) !=
        SEAM_OK) {
        sm_timeline_drain(timeline);
        return false;
    }
    return status == SEAM_OK && memcmp(data, data + half, half) == 0 && data[half] == value;
}

static bool shares(sm_engine *engine, unsigned char *data, size_t size)
{
    sm_driver *driver = engine->driver;
    sm_memory *memory;
    if (driver->api->memory_import(driver, SM_MEMORY_SHARED, data, size, false, &memory) != SEAM_OK)
        return false;
    // Twice, because some drivers fill their copy only at its first use.
    size_t half = sm_round_down(size / 2, 16);
    bool shared = round_trip(engine, memory, data, half, 0x5A) &&
                  round_trip(engine, memory, data, half, 0xC3);
    driver->api->memory_free(driver, memory);
    return shared;
}

void sm_probe_sharing(sm_engine *engine)
{
    sm_sharing *sharing = &engine->driver->facts.sharing;
    if (!sharing->needs_probe || sharing->import == SM_IMPORT_NONE)
        return;
    size_t page = sm_page_size();
    sm_pages pages;
    sharing->copies = true;
    if (!sm_pages_alloc(4 * page, page, &pages))
        return;
    sharing->copies = !shares(engine, pages.data, 2 * page);
    // Some drivers share whole pages only, and silently copy the rest.
    if (!sharing->copies && sharing->import == SM_IMPORT_EXACT &&
        !shares(engine, pages.data + sharing->address_multiple, page + sharing->size_multiple))
        sharing->address_multiple = sharing->size_multiple = page;
    sm_pages_free(&pages);
}
