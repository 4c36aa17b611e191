// Charges each buffer with its transfers and waits, and prints the table at the end.
#include "inspect/report/report.h"

#include "base/environment.h"
#include "inspect/log.h"
#include "inspect/report/table.h"
#include "memory/buffer.h"
#include "os/clock.h"

#include <stdio.h>

// Work in such parts gives a prefetch something to run beside.
#define LARGE_PART SM_MIB
#define FEWEST_PARTS 4

typedef struct report {
    sm_observer observer;
    seam_device *device;
    bool is_printed;
    uint64_t waits; // for all buffers, counted from 1
    sm_table table;
} report;

static report *report_of(sm_observer *observer)
{
    return SM_CONTAINER(observer, report, observer);
}

static void buffer_created(sm_observer *self, seam_buffer *buffer)
{
    if (!report_of(self)->is_printed && (buffer->costs = calloc(1, sizeof *buffer->costs)))
        buffer->costs->totals.buffers = 1;
}

static sm_identity identity_of(const seam_buffer *buffer)
{
    const sm_facts *facts = &buffer->device->driver->facts;
    seam_reason reason = buffer->placement.reason;
    bool wrapped = buffer->origin == SM_ORIGIN_WRAPPED;
    sm_request allocated = {
        .origin = SM_ORIGIN_ALLOCATED, .size = buffer->size, .flags = buffer->flags};
    sm_identity identity = {
        .size = buffer->size,
        .flags = buffer->flags,
        .placement = sm_placement_of(buffer->placement.mechanism),
        .reason = reason,
        .could_track = buffer->origin != SM_ORIGIN_HANDLE && buffer->costs->totals.resent > 0 &&
                       !sm_tracker_problem(),
        .could_pin = wrapped && sm_can_pin(facts, buffer->flags) && !(buffer->flags & SEAM_PIN) &&
                     buffer->size >= SM_WORTH_PINNING &&
                     sm_is_aligned((uintptr_t)buffer->host, facts->copy_alignment),
        .could_share = wrapped && reason != SEAM_REASON_CHECK_MODE &&
                       sm_choose_placement(facts, &allocated).reason == SEAM_REASON_UNIFIED,
    };
    snprintf(identity.label, sizeof identity.label, "%s",
             !buffer->label[0] && sm_buffer_is_image(buffer) ? "(an image)" : buffer->label);
    return identity;
}

static void enter(report *self, const seam_buffer *buffer)
{
    if (!buffer->costs || self->is_printed)
        return;
    sm_identity identity = identity_of(buffer);
    sm_table_add(&self->table, &identity, &buffer->costs->totals);
}

static void buffer_released(sm_observer *self, seam_buffer *buffer)
{
    enter(report_of(self), buffer);
    sm_buffer_costs_free(buffer->costs);
    buffer->costs = NULL;
}

static void work_queued(sm_observer *self, const sm_use *uses, size_t count)
{
    (void)self;
    for (const sm_use *use = uses; use < uses + count; use++) {
        if (!use->buffer->costs)
            continue;
        sm_costs *totals = &use->buffer->costs->totals;
        totals->uses++;
        totals->writes += use->writes;
        totals->realigned += use->realigned;
        size_t size = sm_range_size(use->range);
        totals->prefetches += size == 0; // no other work has an empty use
        if (use->writes && size >= LARGE_PART && size <= use->buffer->size / FEWEST_PARTS)
            totals->in_parts += size;
    }
}

static void transfer_done(sm_observer *self, const sm_transfer_event *event)
{
    seam_buffer *buffer = event->buffer;
    sm_buffer_costs *costs = buffer->costs;
    if (!costs || report_of(self)->is_printed)
        return;
    *(event->is_upload ? &costs->totals.up : &costs->totals.down) += event->moved.bytes;
    if (!event->is_upload && costs->asked_at == report_of(self)->waits)
        costs->totals.asked += event->moved.bytes;
    costs->totals.staged += event->moved.staged;
    costs->totals.wait_ns += sm_now_ns() - event->begin_ns;
    costs->has_returned |=
        event->is_upload && buffer->coherence.ever_used && sm_buffer_is_idle(buffer);
    // With these two, no other flag could spare an upload.
    if (buffer->coherence.region || (buffer->flags & SEAM_CONSTANT))
        return;
    sm_buffer_costs seen = {.sums = costs->sums, .has_returned = costs->has_returned};
    sm_device_unlock(buffer->device);
    sm_buffer_costs_compare(&seen, buffer->host, buffer->size, event->set, event->window,
                            event->is_upload);
    sm_device_lock(buffer->device);
    costs->sums = seen.sums;
    costs->totals.resent += seen.totals.resent;
    costs->totals.edited += seen.totals.edited;
    costs->totals.late += seen.totals.late;
}

// A wait counts against each buffer that it covers.
static void waited(sm_observer *self, const sm_wait_event *event)
{
    report_of(self)->waits += event->is_for_all;
    if (event->buffer && event->buffer->costs) {
        event->buffer->costs->totals.wait_ns += event->ns;
        event->buffer->costs->asked_at = report_of(self)->waits;
    }
    if (!event->is_for_all || event->ns == 0)
        return;
    SM_LIST_EACH (link, &report_of(self)->device->memory.used) {
        seam_buffer *buffer = SM_CONTAINER(link, seam_buffer, coherence.in_used);
        const sm_coherence *state = &buffer->coherence;
        bool covers_write =
            !sm_list_empty(&state->in_written) && state->last_write <= event->serial;
        if (buffer->costs && (state->last_use <= event->serial || covers_write))
            buffer->costs->totals.wait_ns += event->ns;
    }
}

static void print(report *self)
{
    const seam_device *device = self->device;
    SM_LIST_EACH (link, &device->memory.buffers)
        enter(self, SM_CONTAINER(link, seam_buffer, in_device));
    char title[384];
    snprintf(title, sizeof title, "%s (%s): %s up, %s down, %s waited for work",
             device->driver->facts.name, device->driver->api->name,
             sm_figure_bytes(device->totals[SEAM_STAT_BYTES_UPLOADED]).text,
             sm_figure_bytes(device->totals[SEAM_STAT_BYTES_DOWNLOADED]).text,
             sm_figure_time(device->totals[SEAM_STAT_WAIT_NS]).text);
    sm_table_print(&self->table, title);
    self->is_printed = true;
}

static void closing(sm_observer *self, sm_closing stage)
{
    if (!report_of(self)->is_printed)
        print(report_of(self));
    if (stage == SM_CLOSING_DEVICE)
        free(report_of(self));
}

sm_observer *sm_report_create(seam_device *device)
{
    static const sm_observer_api api = {buffer_created, buffer_released, work_queued,
                                        transfer_done,  waited,          closing};
    if (!sm_environment_switch("MEMSEAM_REPORT"))
        return NULL;
    report *made = calloc(1, sizeof *made);
    if (!made) {
        sm_log(SEAM_LOG_PROBLEM, "report: no memory is left, so a device is left out.");
        return NULL;
    }
    made->observer.api = &api;
    made->device = device;
    made->waits = 1;
    return &made->observer;
}
