// Claims, and the holds of scopes.
#include "memory/holds.h"

void sm_buffer_wait_and_claim(seam_buffer *buffer)
{
    while (sm_buffer_is_claimed(buffer, NULL))
        sm_lock_wait(&buffer->device->timeline.lock, SEAM_FOREVER);
    sm_buffer_claim(buffer, buffer);
}

const sm_hold *sm_hold_conflicting(const seam_buffer *buffer, bool writes,
                                   const void *command_buffer)
{
    SM_LIST_EACH (link, &buffer->holds.scopes) {
        const sm_hold *hold = SM_CONTAINER(link, sm_hold, in_buffer);
        if ((writes || hold->writes) && !(command_buffer && hold->command_buffer == command_buffer))
            return hold;
    }
    return NULL;
}

seam_status sm_hold_refuse(const sm_hold *hold)
{
    if (hold->command_buffer)
        return sm_fail(SEAM_ERROR_NOT_COMMITTED,
                       "%s is used in a command buffer that its owner has not committed, so that "
                       "work has not run. Try again once the owner has committed it.",
                       sm_buffer_name(hold->buffer).text);
    return sm_fail(SEAM_ERROR_BUSY,
                   "%s is used by a native scope that is still open. Call "
                   "seam_native_end first, or end the loan that lent it as a tensor.",
                   sm_buffer_name(hold->buffer).text);
}

seam_status sm_holds_reserve(sm_link *spare, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sm_hold *hold = malloc(sizeof *hold);
        if (!hold)
            return sm_fail_memory("a scope");
        sm_list_init(&hold->in_buffer);
        sm_list_init(&hold->in_scope);
        sm_list_append(spare, &hold->in_scope);
    }
    return SEAM_OK;
}

void sm_holds_free(sm_link *holds)
{
    for (sm_link *link = holds->next; link != holds;) {
        sm_hold *hold = SM_CONTAINER(link, sm_hold, in_scope);
        link = link->next;
        sm_list_remove(&hold->in_buffer);
        free(hold);
    }
    sm_list_init(holds);
}

void sm_hold_add(sm_link *scope, const void *command_buffer, const sm_use *use, sm_link *spare)
{
    seam_buffer *buffer = use->buffer;
    SM_LIST_EACH (link, &buffer->holds.scopes) {
        sm_hold *hold = SM_CONTAINER(link, sm_hold, in_buffer);
        if (hold->scope == scope) {
            hold->writes |= use->writes;
            hold->range.begin = SM_MIN(hold->range.begin, use->range.begin);
            hold->range.end = SM_MAX(hold->range.end, use->range.end);
            return;
        }
    }
    sm_hold *hold = SM_CONTAINER(spare->next, sm_hold, in_scope);
    hold->buffer = buffer;
    hold->scope = scope;
    hold->command_buffer = command_buffer;
    hold->range = use->range;
    hold->writes = use->writes;
    sm_list_append(scope, &hold->in_scope);
    sm_list_append(&buffer->holds.scopes, &hold->in_buffer);
}
