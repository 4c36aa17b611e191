// Tickets that call back, and releases that cannot be refused.
#include "work/notifier.h"

#include "memory/coherence.h"
#include "memory/dispose.h"
#include "memory/holds.h"
#include "memory/small_copies.h"
#include "os/clock.h"
#include "work/external_commands.h"
#include "work/image.h"
#include "work/release.h"

// While work runs, the thread looks this often for a request whose work has ended already.
#define LOOK_NS 20000000

typedef struct request {
    sm_link link;
    seam_ticket ticket;
    seam_buffer *buffer; // to release instead: a buffer, or the record of `image`
    seam_image *image;
    seam_release_callback callback;
    void *user;
} request;

typedef struct sm_notifier {
    seam_device *device; // of which it is a user
    sm_thread thread;

    // Under the device's lock.
    uint64_t thread_id;
    sm_link held;      // requests whose work is in a scope
    sm_pending queued; // the rest
    size_t queued_count;
    bool is_ending; // once it has no request left. Nobody joins it from then on

    // A driver's thread wakes it too, and cannot take that lock.
    sm_mutex mutex;
    sm_condition woken;
    bool is_woken;
} sm_notifier;

// ---- The thread --------------------------------------------------------------------------------

static void wake(void *context)
{
    sm_notifier *notifier = context;
    sm_mutex_lock(&notifier->mutex);
    notifier->is_woken = true;
    sm_condition_signal(&notifier->woken);
    sm_mutex_unlock(&notifier->mutex);
}

void sm_notifier_wake(seam_device *device)
{
    sm_notifier *notifier = device->work.notifier;
    if (notifier && !sm_list_empty(&notifier->held))
        wake(notifier);
}

static void sleep_until_woken(sm_notifier *notifier)
{
    sm_device_unlock(notifier->device);
    sm_mutex_lock(&notifier->mutex);
    while (!notifier->is_woken)
        sm_condition_wait(&notifier->woken, &notifier->mutex, SEAM_FOREVER);
    notifier->is_woken = false;
    sm_mutex_unlock(&notifier->mutex);
    sm_device_lock(notifier->device);
}

static void watch_scopes(seam_device *device, sm_notifier *notifier)
{
    const sm_external_commands_api *api = device->driver->api->external_commands;
    if (api)
        api->watch(device->driver, notifier ? wake : NULL, notifier);
}

// False while the request's work is in a scope.
static bool find_serial(seam_device *device, const request *wanted, uint64_t *serial)
{
    if (!wanted->buffer)
        return sm_ticket_find(device, wanted->ticket, serial);
    *serial = sm_coherence_last_batch(wanted->buffer);
    return !sm_buffer_is_held(wanted->buffer);
}

static void sort(sm_notifier *notifier, request *wanted)
{
    uint64_t serial;
    if (!find_serial(notifier->device, wanted, &serial))
        return;
    sm_pending_add(&notifier->queued, &notifier->device->timeline, &wanted->link,
                   SM_MIN(serial, sm_device_latest(notifier->device)));
    notifier->queued_count++;
}

static void sort_held(sm_notifier *notifier)
{
    for (sm_link *link = notifier->held.next; link != &notifier->held;) {
        request *wanted = SM_CONTAINER(link, request, link);
        link = link->next;
        sort(notifier, wanted);
    }
}

// Call it without the lock.
static void serve(seam_device *device, const request *wanted)
{
    seam_status status = wanted->image    ? seam_image_release(wanted->image)
                         : wanted->buffer ? sm_release_quietly(wanted->buffer)
                                          : seam_wait(device, wanted->ticket, SEAM_FOREVER);
    if (wanted->callback)
        wanted->callback(wanted->user, status);
}

static void serve_first(sm_notifier *notifier)
{
    request *wanted = SM_CONTAINER(notifier->queued.ready.next, request, link);
    sm_list_remove(&wanted->link);
    notifier->queued_count--;
    sm_device_unlock(notifier->device);
    serve(notifier->device, wanted);
    free(wanted);
    sm_device_lock(notifier->device);
}

static void await_next_batch(sm_timeline *timeline)
{
    uint64_t next = sm_timeline_reached(timeline, SM_LANE_WORK) + 1;
    if (sm_timeline_is_lost(timeline))
        sm_timeline_drain(timeline);
    else
        sm_timeline_wait(timeline, SM_LANE_WORK, next, sm_deadline(LOOK_NS));
}

static void destroy(sm_notifier *notifier)
{
    sm_condition_destroy(&notifier->woken);
    sm_mutex_destroy(&notifier->mutex);
    free(notifier);
}

static void *run(void *context)
{
    sm_notifier *notifier = context;
    seam_device *device = notifier->device;
    sm_device_lock(device);
    notifier->thread_id = sm_thread_id();
    for (;;) {
        if (sm_list_empty(&notifier->queued.ready) && !sm_list_empty(&notifier->held)) {
            sm_scopes_collect(device);
            sort_held(notifier);
        }
        sm_pending_sweep(&notifier->queued, &device->timeline);
        if (!sm_list_empty(&notifier->queued.ready))
            serve_first(notifier);
        else if (notifier->queued_count > 0)
            await_next_batch(&device->timeline);
        else if (notifier->is_ending && sm_list_empty(&notifier->held))
            break;
        else
            sleep_until_woken(notifier);
    }
    watch_scopes(device, NULL);
    device->work.notifier = NULL;
    sm_device_unlock(device);
    destroy(notifier);
    sm_device_drop(device);
    return NULL;
}

static seam_status start(seam_device *device)
{
    sm_notifier *notifier = calloc(1, sizeof *notifier);
    if (!notifier)
        return sm_fail_memory("a thread's records");
    notifier->device = device;
    sm_list_init(&notifier->held);
    sm_pending_init(&notifier->queued);
    sm_mutex_init(&notifier->mutex);
    sm_condition_init(&notifier->woken);
    if (!sm_thread_start(&notifier->thread, run, notifier)) {
        destroy(notifier);
        return sm_fail(SEAM_ERROR_NO_MEMORY, "the system starts no thread to wait for the work.");
    }
    device->users++;
    device->work.notifier = notifier;
    watch_scopes(device, notifier);
    // No close will come to end it, so it ends when it has nothing left to do.
    if ((notifier->is_ending = device->closed))
        sm_thread_detach(notifier->thread);
    return SEAM_OK;
}

void sm_notifier_close(seam_device *device)
{
    sm_device_lock(device);
    sm_notifier *notifier = device->work.notifier;
    if (!notifier || notifier->is_ending) {
        sm_device_unlock(device);
        return;
    }
    sort_held(notifier);
    sm_thread thread = notifier->thread;
    bool joins = sm_list_empty(&notifier->held) && notifier->thread_id != sm_thread_id();
    notifier->is_ending = true;
    wake(notifier);
    sm_device_unlock(device);
    if (joins)
        sm_thread_join(thread);
    else
        sm_thread_detach(thread);
}

// ---- Requests ----------------------------------------------------------------------------------

// It needs the lock.
static seam_status add(seam_device *device, request wanted)
{
    request *kept = malloc(sizeof *kept);
    seam_status status = !kept                   ? sm_fail_memory("a callback")
                         : device->work.notifier ? SEAM_OK
                                                 : start(device);
    if (status != SEAM_OK) {
        free(kept);
        return status;
    }
    *kept = wanted;
    sm_list_init(&kept->link);
    sm_list_append(&device->work.notifier->held, &kept->link);
    sort(device->work.notifier, kept);
    wake(device->work.notifier);
    return SEAM_OK;
}

seam_status seam_notify(seam_device *device, seam_ticket ticket, seam_notify_callback callback,
                        void *user)
{
    SM_TRY(sm_device_check(device, __func__));
    if (!callback)
        return sm_fail(SEAM_ERROR_INVALID, "seam_notify: `callback` is NULL.");
    sm_device_lock(device);
    seam_status status = sm_ticket_check(device, ticket, __func__);
    if (status == SEAM_OK)
        status = add(device, (request){.ticket = ticket, .callback = callback, .user = user});
    sm_device_unlock(device);
    return status;
}

// Whether the release can neither wait for work nor be refused, and nobody waits for its end.
static bool goes_at_once(const request *wanted)
{
    seam_buffer *buffer = wanted->buffer;
    if (!wanted->callback && !sm_buffer_is_borrowed(buffer))
        return true;
    bool may_download = sm_buffer_is_mirror(buffer) && buffer->coherence.device_newer.count > 0;
    return !sm_buffer_is_held(buffer) && !may_download &&
           sm_timeline_poll(&buffer->device->timeline, SM_LANE_WORK,
                            sm_coherence_last_batch(buffer));
}

static void retire(request wanted)
{
    seam_device *device = wanted.buffer->device;
    if (sm_device_inherited(device)) {
        if (wanted.callback)
            wanted.callback(wanted.user, sm_device_check(device, "retiring"));
        return;
    }
    sm_device_lock(device);
    sm_small_copies_send_for(wanted.buffer);
    sm_scopes_collect(device);
    bool is_now = goes_at_once(&wanted);
    // With no thread to leave it to, this call waits. What a scope holds must then live for ever.
    if (!is_now && add(device, wanted) != SEAM_OK) {
        sm_timeline_drain(&device->timeline);
        is_now = !sm_buffer_is_held(wanted.buffer);
    }
    sm_device_unlock(device);
    if (is_now)
        serve(device, &wanted);
}

void seam_buffer_retire(seam_buffer *buffer, seam_release_callback callback, void *user)
{
    if (buffer && sm_buffer_check_alive(buffer, __func__) == SEAM_OK)
        retire((request){.buffer = buffer, .callback = callback, .user = user});
}

void seam_image_retire(seam_image *image, seam_release_callback callback, void *user)
{
    if (image && image->gone)
        image->gone->fail_released(__func__, "an image");
    else if (image)
        retire(
            (request){.buffer = image->record, .image = image, .callback = callback, .user = user});
}
