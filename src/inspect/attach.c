// The list of inspected devices, and the handler that visits them at exit.
#include "inspect/attach.h"

#include "inspect/check/host.h"
#include "inspect/check/leaks.h"
#include "inspect/log.h"
#include "os/clock.h"
#include "os/process.h"

#include <stdio.h>
#include <stdlib.h>

// At exit, the thread that has a device's lock may never run again.
#define EXIT_PATIENCE_NS 500000000

static sm_link devices = {&devices, &devices}; // guarded by SM_LOCK_INSPECTED
static _Atomic bool ever_inspected;

void sm_inspection_open(seam_device *device)
{
    sm_inspection *inspection = &device->inspection;
    inspection->checks = sm_check_wanted();
    inspection->report = sm_report_create();
    inspection->trace = sm_trace_create(sm_device_timeline(device));
    inspection->is_on = inspection->checks || inspection->report || inspection->trace;
    if (!inspection->is_on)
        return;
    sm_link *lists[] = {&inspection->in_process, &inspection->buffers, &inspection->kernels,
                        &inspection->scopes};
    for (size_t i = 0; i < SM_COUNT(lists); i++)
        sm_list_init(lists[i]);
    ever_inspected = true;
    sm_process_enter(SM_LOCK_INSPECTED);
    sm_list_append(&devices, &inspection->in_process);
    sm_process_leave(SM_LOCK_INSPECTED);
}

void sm_inspection_catch_up(seam_device *device)
{
    sm_inspection *inspection = &device->inspection;
    sm_court_judge(&inspection->court, &device->engine, &inspection->findings);
    if (inspection->trace)
        sm_trace_collect(inspection->trace);
}

// ---- Buffers -----------------------------------------------------------------------------------

void sm_inspection_add(seam_buffer *buffer)
{
    sm_inspection *inspection = &buffer->device->inspection;
    buffer->id = ++inspection->buffers_made;
    sm_list_append(&inspection->buffers, &buffer->in_inspection);
    if (inspection->report && (buffer->ledger = calloc(1, sizeof *buffer->ledger)))
        buffer->ledger->costs.buffers = 1;
}

static sm_identity identity_of(const seam_buffer *buffer)
{
    const sm_facts *facts = &buffer->device->driver->facts;
    seam_reason reason = buffer->plan.reason;
    bool wrapped = buffer->origin == SM_ORIGIN_WRAPPED;
    sm_request allocated = {
        .origin = SM_ORIGIN_ALLOCATED, .size = buffer->size, .flags = buffer->flags};
    sm_identity identity = {
        .size = buffer->size,
        .flags = buffer->flags,
        .placement = sm_placement_of(buffer->plan.mechanism),
        .reason = reason,
        .could_track = buffer->origin != SM_ORIGIN_DMABUF && buffer->ledger->costs.resent > 0 &&
                       !sm_tracker_problem(),
        .could_pin = wrapped && facts->pins && !(buffer->flags & SEAM_PIN) &&
                     buffer->size >= SM_WORTH_PINNING &&
                     sm_is_aligned((uintptr_t)buffer->host, facts->copy_alignment),
        .could_share = wrapped && reason != SEAM_REASON_CHECK_MODE &&
                       sm_plan_placement(facts, &allocated).reason == SEAM_REASON_UNIFIED,
    };
    snprintf(identity.label, sizeof identity.label, "%s",
             !buffer->label[0] && sm_buffer_is_image(buffer) ? "(an image)" : buffer->label);
    return identity;
}

static void close_ledger(seam_buffer *buffer)
{
    if (!buffer->ledger)
        return;
    sm_identity identity = identity_of(buffer);
    sm_report_add(buffer->device->inspection.report, &identity, &buffer->ledger->costs);
    sm_ledger_free(buffer->ledger);
    buffer->ledger = NULL;
}

void sm_inspection_remove(seam_buffer *buffer)
{
    sm_inspection_catch_up(buffer->device);
    if (buffer->shadow)
        sm_check_end(buffer);
    close_ledger(buffer);
    sm_list_remove(&buffer->in_inspection);
}

// ---- The end -----------------------------------------------------------------------------------

static void print_report(seam_device *device)
{
    sm_inspection *inspection = &device->inspection;
    if (!inspection->report)
        return;
    SM_LIST_EACH (link, &inspection->buffers)
        close_ledger(SM_CONTAINER(link, seam_buffer, in_inspection));
    const sm_engine *engine = &device->engine;
    char title[384];
    snprintf(title, sizeof title, "%s (%s): %s up, %s down, %s waited for work",
             device->driver->facts.name, device->driver->api->name,
             sm_figure_bytes(engine->bytes_uploaded).text,
             sm_figure_bytes(engine->bytes_downloaded).text,
             sm_figure_time(device->wait_ns + engine->grid_wait_ns).text);
    sm_report_print(inspection->report, title);
    free(inspection->report);
    inspection->report = NULL;
}

static void check_pool(seam_device *device)
{
    SM_LIST_EACH (link, &device->pool.by_age) {
        sm_block *block = SM_CONTAINER(link, sm_block, by_age);
        if (block->former)
            sm_check_released_block(block);
    }
}

void sm_inspection_close(seam_device *device)
{
    if (!device->inspection.is_on)
        return;
    sm_device_lock(device);
    sm_inspection_catch_up(device);
    check_pool(device);
    print_report(device);
    sm_device_unlock(device);
}

void sm_inspection_forget(seam_device *device)
{
    if (!device->inspection.is_on)
        return;
    sm_process_enter(SM_LOCK_INSPECTED);
    sm_list_remove(&device->inspection.in_process);
    sm_process_leave(SM_LOCK_INSPECTED);
}

void sm_inspection_destroy(seam_device *device)
{
    sm_inspection *inspection = &device->inspection;
    if (!inspection->is_on)
        return;
    sm_inspection_catch_up(device);
    sm_court_destroy(&inspection->court, &device->engine);
    if (inspection->trace)
        sm_trace_destroy(inspection->trace);
    inspection->trace = NULL;
}

static bool lock_by(seam_device *device, uint64_t deadline)
{
    for (uint64_t start = sm_now_ns(); !sm_mutex_try(&device->lock);)
        if (!sm_poll_pause(start, deadline))
            return false;
    return true;
}

static void visit_devices(void (*visit)(seam_device *device), uint64_t patience_ns)
{
    sm_process_enter(SM_LOCK_INSPECTED);
    SM_LIST_EACH (link, &devices) {
        seam_device *device = SM_CONTAINER(link, seam_device, inspection.in_process);
        if (sm_device_inherited(device) || !lock_by(device, sm_deadline(patience_ns)))
            continue;
        visit(device);
        sm_device_unlock(device);
    }
    sm_process_leave(SM_LOCK_INSPECTED);
}

void seam_check_leaks(void)
{
    visit_devices(sm_leaks_tell, SEAM_FOREVER);
}

// Drivers may be gone by now, so nothing here calls one.
static void say_last_words(seam_device *device)
{
    sm_leaks_tell(device);
    check_pool(device);
    print_report(device);
    if (device->inspection.trace)
        sm_trace_abandon(device->inspection.trace);
}

// Unlike a handler from atexit, this runs after the program's own, and after its static objects
// have released their handles. The priority puts it after the destructors of a program that has
// the library linked in, too.
#ifdef __ELF__
__attribute__((destructor(101)))
#else
__attribute__((destructor))
#endif
static void
at_exit(void)
{
    if (ever_inspected && !sm_log_is_calling())
        visit_devices(say_last_words, EXIT_PATIENCE_NS);
}
