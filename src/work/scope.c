// What both kinds of scope have in common.
#include "work/scope.h"

#include "memory/coherence.h"
#include "memory/refusal.h"
#include "work/notifier.h"

seam_status sm_scope_create(seam_device *device, seam_scope **out)
{
    seam_scope *scope = *out = malloc(sizeof *scope);
    if (!scope)
        return sm_fail_memory("a scope");
    *scope = (seam_scope){.device = device};
    sm_list_init(&scope->holds);
    sm_list_init(&scope->in_device);
    sm_list_init(&scope->scratch);
    return SEAM_OK;
}

seam_status sm_scope_check(const seam_scope *scope, bool external, const char *caller)
{
    if (!scope)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `scope` is NULL.", caller);
    SM_TRY(sm_device_check(scope->device, caller));
    if ((scope->fence != NULL) != external)
        return sm_fail(SEAM_ERROR_INVALID, "%s: this scope is %s. End it with %s.", caller,
                       external ? "a native one" : "in someone else's command buffer",
                       external ? "seam_native_end" : "seam_metal_encode_end");
    return SEAM_OK;
}

seam_status sm_scope_driver(const seam_scope *scope, const sm_backend *api, const char *caller,
                            sm_driver **out, void **native)
{
    if (!scope)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `scope` is NULL.", caller);
    SM_TRY(sm_device_driver(scope->device, api, caller, out));
    if (scope->fence)
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: this scope is in a command buffer that you "
                       "supplied. Use that one.",
                       caller);
    *native = scope->native;
    return SEAM_OK;
}

seam_status sm_scope_keep_program(seam_scope *scope, sm_block *program)
{
    // The latest is the likeliest, and there are as few as the caller has kernels.
    size_t count = scope->program_count;
    for (size_t i = count; i-- > 0;)
        if (scope->programs[i] == program)
            return SEAM_OK;
    sm_block **programs =
        (sm_block **)realloc((void *)scope->programs, (count + 1) * sizeof(void *));
    if (!programs)
        return sm_fail_memory("a scope");
    scope->programs = programs;
    programs[scope->program_count++] = program;
    program->sharers++;
    return SEAM_OK;
}

// An external scope is the batch that was closed last, and a native one is in the open batch. Its
// user may also have committed command buffers, and shown them to us in external scopes.
static void note_batches(const seam_scope *scope)
{
    seam_device *device = scope->device;
    uint64_t last = sm_timeline_signalled(&device->timeline, SM_LANE_WORK) + !scope->fence;
    bool has_others = !scope->fence && scope->external_count != device->work.external_count;
    sm_refusal_note_scope(device, &scope->holds, has_others ? scope->first_batch : last, last);
}

void sm_scope_dissolve(seam_scope *scope)
{
    seam_device *device = scope->device;
    if (sm_device_may_refuse(device))
        note_batches(scope);
    sm_notifier_wake(device);
    SM_LIST_EACH (link, &scope->holds) {
        sm_hold *hold = SM_CONTAINER(link, sm_hold, in_scope);
        seam_buffer *buffer = hold->buffer;
        sm_list_remove(&hold->in_buffer);
        sm_coherence_record_use(buffer, hold->writes);
        if (buffer->ending.released && !sm_buffer_is_held(buffer))
            sm_list_append(&device->memory.orphans, &buffer->ending.link);
    }
    sm_holds_free(&scope->holds);
    sm_pool_give_all(&device->pool, &scope->scratch);
    for (size_t i = 0; i < scope->program_count; i++)
        sm_pool_give(&device->pool, scope->programs[i], sm_device_latest(device));
    sm_list_remove(&scope->in_device);
    free((void *)scope->programs);
    free(scope);
}

seam_scope *sm_scope_current_external(seam_device *device)
{
    SM_LIST_EACH (link, &device->work.external_scopes) {
        seam_scope *scope = SM_CONTAINER(link, seam_scope, in_device);
        if (scope->thread == sm_thread_id())
            return scope;
    }
    return NULL;
}

static seam_scope *first_committed(seam_device *device)
{
    sm_driver *driver = device->driver;
    SM_LIST_EACH (link, &device->work.external_scopes) {
        seam_scope *scope = SM_CONTAINER(link, seam_scope, in_device);
        if (!scope->thread && driver->api->external_commands->committed(driver, scope->fence))
            return scope;
    }
    return NULL;
}

seam_status sm_scopes_collect(seam_device *device)
{
    sm_timeline *timeline = &device->timeline;
    for (seam_scope *scope; (scope = first_committed(device));) {
        uint64_t turn = timeline->lock.turn;
        sm_timeline_make_room(timeline);
        if (turn != timeline->lock.turn)
            continue;
        SM_TRY(sm_timeline_splice(timeline, scope->fence));
        device->work.external_serial = sm_device_latest(device);
        sm_scope_dissolve(scope);
    }
    return sm_timeline_status(timeline);
}

seam_status sm_scopes_allow(seam_buffer *buffer, bool writes, const seam_scope *within)
{
    const void *command_buffer = within ? within->native : NULL;
    if (!sm_hold_conflicting(buffer, writes, command_buffer))
        return SEAM_OK;
    SM_TRY(sm_scopes_collect(buffer->device));
    const sm_hold *hold = sm_hold_conflicting(buffer, writes, command_buffer);
    return hold ? sm_hold_refuse(hold) : SEAM_OK;
}
