// What the per-API public headers need of the core. Their functions live in core/native/, one file
// for each API, and do no more than join a back end's own header to these.
#ifndef SM_CORE_INTEROP_H
#define SM_CORE_INTEROP_H

#include "backends/backend.h"

// Makes a device of a driver that the back end has adopted. Closes the driver if it fails.
seam_status sm_device_adopt(sm_driver *driver, seam_device **out);

// The driver behind a handle. They fail, naming `caller`, if the handle is NULL, inherited through
// fork, or of another API than `api`. A scope also gives the object from `scope_begin`.
seam_status sm_device_driver(const seam_device *device, const sm_backend *api, const char *caller,
                             sm_driver **out);
seam_status sm_scope_driver(const seam_scope *scope, const sm_backend *api, const char *caller,
                            sm_driver **out, void **native);

// Makes a buffer of the caller's native one. `adopt` runs under the device's lock, and gives memory
// of the device, shared or managed kind, which `memory_free` later lets go of. The buffer is
// device-only, shared or mirrored to match, and movable memory needs SEAM_MANUAL. Releasing it
// waits for its work.
typedef seam_status (*sm_memory_adopter)(sm_driver *driver, const void *native, sm_memory **out);
seam_status sm_buffer_adopt(seam_device *device, sm_memory_adopter adopt, const void *native,
                            seam_flags flags, seam_buffer **out);

// The same for an image, which `adopt` gives as its memory. If the back end holds a reference that
// keeps the native image alive, say `retained`: releasing it then never waits.
seam_status sm_image_adopt(seam_device *device, sm_memory_adopter adopt, const void *native,
                           bool retained, seam_image **out);

// Until the end, work that this thread queues on the device goes into `command_buffer`.
seam_status sm_foreign_begin(seam_device *device, void *command_buffer, seam_scope **out);
seam_status sm_foreign_end(seam_scope *scope, seam_ticket *out);

#endif
