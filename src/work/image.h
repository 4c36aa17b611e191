// An image. It is ordered, held and released through a device-only buffer of its own, whose memory
// is the back end's image.
#ifndef SM_WORK_IMAGE_H
#define SM_WORK_IMAGE_H

#include "backends/image.h"
#include "memory/create.h"
#include "work/work.h"

struct seam_image {
    seam_buffer *record;  // NULL once it has been released
    seam_image_desc desc; // as the caller gave it: the back end's is never empty
    seam_span over;       // its buffer is NULL unless the image lies over one
    size_t pitch;         // of those bytes
    sm_gone gone;
};

static inline sm_image *sm_image_native(const seam_image *image)
{
    return (sm_image *)image->record->block->memory;
}

// Makes an image of a native one, which `adopt` gives as its memory, unlocked. If the back
// end holds a reference that keeps the native image alive, say `retained`: releasing it then never
// waits.
seam_status sm_image_adopt(seam_device *device, sm_memory_adopter adopt, const void *native,
                           bool retained, seam_image **out);

// Fails, naming `what`, unless the image can be used on `device`. NULL stands for its own.
seam_status sm_image_check(const seam_image *image, const seam_device *device, const char *what);

static inline bool sm_arg_is_image(const seam_arg *arg)
{
    return arg->kind == SEAM_ARG_READS_IMAGE || arg->kind == SEAM_ARG_WRITES_IMAGE;
}

static inline bool sm_arg_has_sampling(const seam_arg *arg)
{
    return arg->kind == SEAM_ARG_SAMPLER || arg->options == SEAM_ARG_SAMPLED;
}

// Fails, naming `what`, unless its filter and edge are known and go together.
seam_status sm_arg_check_sampling(const seam_arg *arg, const char *what);

// The sm_sampling of an argument that has passed that check.
uint8_t sm_arg_sampling(const seam_arg *arg);

// Adds the uses of an image argument. An image over a buffer has two.
seam_status sm_work_add_image(sm_work *work, const char *what, const seam_arg *arg);

// Fails unless a kernel may use an image argument in the way that it says.
seam_status sm_image_check_kernel_use(const seam_arg *arg, const char *caller, size_t index);

#endif
