// Queueing work into someone else's command buffer.
#ifndef SM_WORK_EXTERNAL_COMMANDS_H
#define SM_WORK_EXTERNAL_COMMANDS_H

#include "work/scope.h"

// Until the end, work that this thread queues on the device goes into `command_buffer`. Call these
// two without the lock.
seam_status sm_external_begin(seam_device *device, void *command_buffer, seam_scope **out);
seam_status sm_external_end(seam_scope *scope, seam_ticket *out);

// These two need the lock. The first fails, naming `caller`, unless the device gave out the ticket.
// The second is false while its scope is not on the timeline.
seam_status sm_ticket_check(const seam_device *device, seam_ticket ticket, const char *caller);
bool sm_ticket_find(const seam_device *device, seam_ticket ticket, uint64_t *serial);

// The rest need the lock, and may unlock.

// Turns any ticket into the batch that stands for it.
seam_status sm_ticket_serial(seam_device *device, seam_ticket ticket, uint64_t *serial);

// Frees the external scopes that are left when the device is destroyed.
void sm_external_destroy(seam_device *device);

#endif
