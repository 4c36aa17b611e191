// Buffers over other libraries' tensors.
#include "interop/dlpack/abi.h"
#include "interop/dlpack/devices.h"
#include "interop/dlpack/layout.h"
#include "memory/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

// What an imported buffer owns: one of the two structs, and a layout whose strides are spelt out.
typedef struct imported {
    sm_dl_versioned *versioned;
    sm_dl_legacy *legacy;
    int64_t axes[];
} imported;

void seam_dlpack_delete(struct DLManagedTensorVersioned *tensor)
{
    sm_dl_versioned *self = (sm_dl_versioned *)tensor;
    if (self && self->deleter)
        self->deleter(self);
}

void seam_dlpack_delete_legacy(struct DLManagedTensor *tensor)
{
    sm_dl_legacy *self = (sm_dl_legacy *)tensor;
    if (self && self->deleter)
        self->deleter(self);
}

static void give_back(void *owner)
{
    imported *record = owner;
    seam_dlpack_delete((struct DLManagedTensorVersioned *)record->versioned);
    seam_dlpack_delete_legacy((struct DLManagedTensor *)record->legacy);
    free(record);
}

static seam_status check_place(seam_device *device, const sm_dl_tensor *source, const char *caller)
{
    if (sm_dl_is_on_host(source))
        return SEAM_OK;
    const sm_dl_api *api = sm_dl_api_of(device);
    if (!api || api->device_type != source->device_type ||
        (sm_dl_streams(device) && sm_dl_device_id(device) != source->device_id))
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: the tensor is on another device (DLPack type %d, id %d) than this one "
                       "(%s, %s). Open that device, or move the tensor to the host.",
                       caller, (int)source->device_type, (int)source->device_id,
                       seam_device_api(device), seam_device_name(device));
    if (!api->adopt)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "%s: DLPack carries no context or queue with %s memory. Adopt them and the "
                       "tensor's buffer object through memseam/%s.h.",
                       caller, api->name, api->name);
    return SEAM_OK;
}

static seam_status make_buffer(seam_device *device, const sm_dl_tensor *source, sm_extent extent,
                               seam_flags flags, const char *caller, seam_buffer **out)
{
    if (extent.size == 0)
        return seam_buffer_wrap(device, NULL, 0, flags & SEAM_READ_ONLY, out);
    uintptr_t data = (uintptr_t)source->data, first = data + (uintptr_t)source->byte_offset;
    if (!data || source->byte_offset > UINTPTR_MAX - data || first <= extent.before ||
        extent.size > UINTPTR_MAX - (first - extent.before))
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: a tensor of %zu bytes cannot lie at %p plus %" PRIu64 ".", caller,
                       extent.size, source->data, source->byte_offset);
    uintptr_t lowest = first - extent.before;
    if (sm_dl_is_on_host(source))
        return seam_buffer_wrap(device, (void *)lowest, extent.size, flags, out);
    return sm_dl_api_of(device)->adopt(device, lowest, extent.size, flags, out);
}

// One of `versioned` and `legacy` is NULL.
static seam_status import(seam_device *device, sm_dl_versioned *versioned, sm_dl_legacy *legacy,
                          seam_flags flags, const char *caller, seam_tensor *out)
{
    const sm_dl_tensor *source = versioned ? &versioned->tensor : &legacy->tensor;
    seam_tensor tensor = {.code = source->code,
                          .bits = source->bits,
                          .lanes = source->lanes,
                          .ndim = source->ndim,
                          .shape = source->shape,
                          .strides = source->strides};
    sm_extent extent;
    SM_TRY(check_place(device, source, caller));
    SM_TRY(sm_layout_extent(&tensor, caller, &extent));
    imported *record = malloc(sizeof *record + 2 * (size_t)tensor.ndim * sizeof(int64_t));
    if (!record)
        return sm_fail_memory("a tensor's layout");
    seam_status status = make_buffer(device, source, extent, flags, caller, &tensor.buffer);
    if (status != SEAM_OK) {
        free(record);
        return status;
    }
    record->versioned = versioned;
    record->legacy = legacy;
    sm_layout_copy(&tensor, record->axes);
    tensor.offset = extent.before;
    tensor.shape = record->axes;
    tensor.strides = record->axes + tensor.ndim;
    tensor.buffer->owner = record;
    tensor.buffer->drop_owner = give_back;
    *out = tensor;
    return SEAM_OK;
}

static seam_status check_call(const seam_device *device, const void *tensor, const char *caller,
                              seam_tensor *out)
{
    if (out)
        *out = (seam_tensor){0};
    if (!tensor || !out)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `%s` is NULL.", caller, out ? "tensor" : "out");
    return sm_device_check(device, caller);
}

seam_status seam_dlpack_import(seam_device *device, struct DLManagedTensorVersioned *tensor,
                               seam_flags flags, seam_tensor *out)
{
    SM_TRY(check_call(device, tensor, __func__, out));
    sm_dl_versioned *source = (sm_dl_versioned *)tensor;
    if (source->major != SM_DL_MAJOR)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "%s: the tensor has DLPack version %" PRIu32 ".%" PRIu32 ", and only major "
                       "version %d is known. Ask its producer for that one.",
                       __func__, source->major, source->minor, SM_DL_MAJOR);
    if ((source->flags & SM_DL_PADDED) && source->tensor.bits < 8)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "%s: the tensor's %d-bit values are padded. View it as 8-bit integers.",
                       __func__, source->tensor.bits);
    if (source->flags & SM_DL_READ_ONLY)
        flags |= SEAM_READ_ONLY;
    return import(device, source, NULL, flags, __func__, out);
}

seam_status seam_dlpack_import_legacy(seam_device *device, struct DLManagedTensor *tensor,
                                      seam_flags flags, seam_tensor *out)
{
    SM_TRY(check_call(device, tensor, __func__, out));
    return import(device, NULL, (sm_dl_legacy *)tensor, flags, __func__, out);
}
