// Maps and unmaps buffers. Both go on the side queue: on the work queue they would wait behind all
// the work there.
#include "backends/opencl/driver.h"
#include "base/error.h"

#include <string.h>

// It blocks if `ready` is NULL.
static void *map(sm_cl_driver *cl, const sm_cl_memory *memory, cl_map_flags flags, cl_event *ready,
                 cl_int *code)
{
    if (!ready)
        sm_assert_may_block();
    return sm_cl.EnqueueMapBuffer(cl->side, memory->buffer, !ready, flags, 0, memory->base.size, 0,
                                  NULL, ready, code);
}

static sm_cl_mapping *mapping_for(sm_cl_memory *memory, seam_access access)
{
    return access == SEAM_ACCESS_WRITE ? &memory->writing : &memory->reading;
}

// Keeps `data` as the access's address, and no event.
static void settle(sm_cl_mapping *mapping, void *data)
{
    if (mapping->ready)
        sm_cl.ReleaseEvent(mapping->ready);
    *mapping = (sm_cl_mapping){.data = data};
}

seam_status sm_cl_map_for_life(sm_cl_driver *cl, sm_cl_memory *memory)
{
    cl_int code;
    memory->base.host = memory->writing.data =
        map(cl, memory, CL_MAP_WRITE_INVALIDATE_REGION, NULL, &code);
    return sm_cl_check(code, "map host memory for transfers");
}

// That map gives a driver no reason to copy, so it shows the device's bytes only if they are
// shared.
void sm_cl_learn_mapping(sm_cl_driver *cl)
{
    if (!cl->rules.doubts_mapping)
        return;
    const uint32_t word = 0x5EA3C0DE;
    sm_cl_memory trial = {.base.size = 4096};
    trial.buffer = sm_cl.CreateBuffer(cl->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                      trial.base.size, NULL, NULL);
    bool shares = trial.buffer &&
                  sm_cl.EnqueueFillBuffer(cl->side, trial.buffer, &word, sizeof word, 0,
                                          trial.base.size, 0, NULL, NULL) == CL_SUCCESS &&
                  sm_cl_map_for_life(cl, &trial) == SEAM_OK &&
                  memcmp(trial.base.host, &word, sizeof word) == 0;
    sm_cl_memory_clear(cl, &trial);
    if (!shares)
        cl->base.facts.sharing.shared = cl->rules.sharing.shared = SM_SHARED_NONE;
}

// A CPU driver runs a map on the threads that run kernels, so it may take as long as one of those.
static seam_status begin(sm_driver *driver, sm_memory *memory, seam_access access,
                         uint64_t deadline, unsigned char **data)
{
    SM_CL_SERIAL(driver);
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    sm_cl_memory *own = sm_cl_memory_of(memory);
    if (own->is_external) {
        *data = memory->host;
        return sm_cl_external_to_host(cl, own, access);
    }
    sm_cl_mapping *mapping = mapping_for(own, access);
    cl_int code = CL_SUCCESS;
    if (!mapping->data) {
        cl_map_flags flags = CL_MAP_READ | (access == SEAM_ACCESS_WRITE ? CL_MAP_WRITE : 0);
        mapping->data =
            map(cl, own, flags, deadline == SEAM_FOREVER ? NULL : &mapping->ready, &code);
        if (mapping->ready)
            code = sm_cl.Flush(cl->side);
    }
    if (code == CL_SUCCESS && mapping->ready)
        code = sm_cl_wait_for(mapping->ready, deadline);
    if (code > CL_COMPLETE)
        return SEAM_ERROR_TIMEOUT;
    // A wait is where drivers report the fault of an earlier kernel, under this code.
    bool lost = code == CL_OUT_OF_RESOURCES || mapping->ready;
    settle(mapping, mapping->data);
    *data = mapping->data;
    return lost ? sm_cl_check_work(code, "map a buffer") : sm_cl_check(code, "map a buffer");
}

static seam_status unmap(sm_cl_driver *cl, sm_cl_memory *own, sm_cl_mapping *mapping)
{
    sm_cl_lane *work = &cl->lanes[SM_LANE_WORK];
    cl_event *unmapped;
    SM_TRY(sm_cl_command_begin(work, &unmapped));
    cl_int code =
        sm_cl.EnqueueUnmapMemObject(cl->side, own->buffer, mapping->data, 0, NULL, unmapped);
    SM_TRY(sm_cl_command_end(work, code, "unmap a buffer"));
    settle(mapping, NULL);
    SM_TRY(sm_cl_check_work(sm_cl.Flush(cl->side), "start an unmap"));
    return sm_cl_check_work(sm_cl.EnqueueBarrierWithWaitList(work->queue, 1, unmapped, NULL),
                            "order work after an unmap");
}

// An unmap names a mapping by its address alone. Where the two have the same one, the driver may
// end either, so both are ended and the one for reading is made again.
static seam_status end(sm_driver *driver, sm_memory *memory, seam_access access)
{
    SM_CL_SERIAL(driver);
    sm_cl_driver *cl = sm_cl_driver_of(driver);
    sm_cl_memory *own = sm_cl_memory_of(memory);
    if (own->is_external)
        return access == SEAM_ACCESS_WRITE ? sm_cl_external_to_device(cl, own) : SEAM_OK;
    void *reading = own->reading.data;
    bool ambiguous = access == SEAM_ACCESS_WRITE && reading == own->writing.data;
    SM_TRY(unmap(cl, own, mapping_for(own, access)));
    if (!ambiguous)
        return SEAM_OK;
    SM_TRY(unmap(cl, own, &own->reading));
    unsigned char *again;
    seam_status status = begin(driver, memory, SEAM_ACCESS_READ, 0, &again);
    if ((status == SEAM_OK || status == SEAM_ERROR_TIMEOUT) && own->reading.data == reading)
        return status;
    return sm_fail(SEAM_ERROR_DEVICE_LOST,
                   "the OpenCL driver would not map a buffer at %p again, where the host may still "
                   "read it. Allocate it with SEAM_MIRROR.",
                   reading);
}

void sm_cl_unmap_all(sm_cl_driver *cl, sm_cl_memory *memory)
{
    if (memory->is_acquired)
        sm_cl_external_to_host(cl, memory, SEAM_ACCESS_WRITE);
    bool ever_mapped = memory->writing.data || memory->base.needs_map;
    sm_cl_mapping *both[] = {&memory->reading, &memory->writing};
    for (size_t i = 0; i < 2; i++) {
        if (both[i]->data)
            sm_cl.EnqueueUnmapMemObject(cl->side, memory->buffer, both[i]->data, 0, NULL, NULL);
        settle(both[i], NULL);
    }
    if (ever_mapped)
        sm_cl.Finish(cl->side);
}

const sm_mapping_api sm_cl_mappings = {.begin = begin, .end = end};
