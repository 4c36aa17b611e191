// What the report, the trace and check mode hear of a device. An observer only reads. It is called
// with the device's lock, and each slot may be NULL.
#ifndef SM_DEVICE_OBSERVER_H
#define SM_DEVICE_OBSERVER_H

#include "base/ranges.h"
#include "transfer/job.h"

struct sm_use;

// The bytes of `set` inside `window` have crossed the link.
typedef struct sm_transfer_event {
    seam_buffer *buffer;
    bool is_upload;
    const sm_ranges *set;
    sm_range window;
    sm_moved moved;
    uint64_t begin_ns;
} sm_transfer_event;

// The host has waited for a batch of the work lane, or found it finished.
typedef struct sm_wait_event {
    uint64_t serial;
    uint64_t begin_ns, ns;
    bool is_poll;
    bool is_for_all;     // the buffers that the batch finishes; or else
    seam_buffer *buffer; // for this one, or for none
} sm_wait_event;

typedef enum sm_closing {
    SM_CLOSING_HANDLE, // the program has closed the device, but may still use its buffers
    SM_CLOSING_DEVICE, // it is about to be freed, and all its work has finished. So is the observer
    SM_CLOSING_PROCESS // the program exits, so the drivers may be gone
} sm_closing;

typedef struct sm_observer {
    const struct sm_observer_api *api;
    struct sm_observer *next;
} sm_observer;

typedef struct sm_observer_api {
    void (*buffer_created)(sm_observer *self, seam_buffer *buffer);
    void (*buffer_released)(sm_observer *self, seam_buffer *buffer);
    void (*work_queued)(sm_observer *self, const struct sm_use *uses, size_t count);
    // The buffer is claimed, so this one may unlock.
    void (*transfer_done)(sm_observer *self, const sm_transfer_event *event);
    void (*waited)(sm_observer *self, const sm_wait_event *event);
    void (*closing)(sm_observer *self, sm_closing stage);
} sm_observer_api;

#define SM_OBSERVE(device, slot, ...)                                       \
    for (sm_observer *told = (device)->observers, *next; told; told = next) \
        if (next = told->next, told->api->slot)                             \
    told->api->slot(told, __VA_ARGS__)

#endif
