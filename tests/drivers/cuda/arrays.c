// Arrays, their copies, and texture and surface objects.
#include "model.h"

// 0 for a format that the model lacks.
static size_t texel_size(CUarray_format format, unsigned channels)
{
    size_t each = format == CU_AD_FORMAT_UNSIGNED_INT8 ? 1 : format == CU_AD_FORMAT_HALF ? 2 : 0;
    if (format == CU_AD_FORMAT_FLOAT || format == CU_AD_FORMAT_UNSIGNED_INT32)
        each = 4;
    return channels == 1 || channels == 2 || channels == 4 ? each * channels : 0;
}

static void free_texels(object *base)
{
    free(((texels *)base)->bytes);
}

CUresult cuArray3DCreate(CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    ENTER(UNSAFE);
    size_t texel = texel_size(shape->Format, shape->NumChannels);
    VALID(texel && shape->Width && shape->Width <= 32768 && shape->Height <= 32768);
    VALID(shape->Depth <= 2048 && (shape->Depth || !(shape->Flags & CUDA_ARRAY3D_LAYERED)));
    size_t rows = (shape->Height ? shape->Height : 1) * (shape->Depth ? shape->Depth : 1);
    size_t size = shape->Width * texel * rows;
    REQUIRE(size <= MEMORY_BYTES, CUDA_ERROR_OUT_OF_MEMORY);
    texels *array = create(ARRAY, sizeof *array, 0, 0);
    *array = (texels){array->base,          *shape,         texel,
                      shape->Width * texel, allocate(size), .sampling = {{0}}};
    array->base.clear = free_texels;
    memset(array->bytes, UNDEFINED_BYTE, size < POISONED_BYTES ? size : POISONED_BYTES);
    *out = (CUarray)array;
    return CUDA_SUCCESS;
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array)
{
    ENTER(IN_CONTEXT);
    *shape = ((texels *)use(ARRAY, array))->shape;
    return CUDA_SUCCESS;
}

CUresult cuArrayDestroy(CUarray array)
{
    ENTER(UNSAFE);
    drain(current_context());
    destroy(use(ARRAY, array));
    return CUDA_SUCCESS;
}

// The fields that CUDA_MEMCPY3D has once for each side.
typedef struct place {
    CUmemorytype type;
    size_t x, y, z, pitch, rows;
    const void *host;
    CUdeviceptr device;
    CUarray array;
} place;

#define PLACE(box, s)                                                                             \
    ((place){(box)->s##MemoryType, (box)->s##XInBytes, (box)->s##Y, (box)->s##Z, (box)->s##Pitch, \
             (box)->s##Height, (box)->s##Host, (box)->s##Device, (box)->s##Array})

static CUresult find_side(const CUDA_MEMCPY3D *box, place at, bool writes, side *out)
{
    const texels *array = at.type == CU_MEMORYTYPE_ARRAY ? use(ARRAY, at.array) : NULL;
    if (array) {
        VALID(at.x % array->texel_size == 0 && box->WidthInBytes % array->texel_size == 0);
        VALID(at.z + box->Depth <= (array->shape.Depth ? array->shape.Depth : 1));
        at.pitch = array->pitch;
        at.rows = array->shape.Height;
    }
    VALID(at.x + box->WidthInBytes <= at.pitch && at.y + box->Height <= at.rows);
    *out = (side){.pitch = at.pitch, .layer_pitch = at.pitch * at.rows};
    size_t first = at.z * out->layer_pitch + at.y * at.pitch + at.x;
    size_t size =
        (box->Depth - 1) * out->layer_pitch + (box->Height - 1) * at.pitch + box->WidthInBytes;
    if (at.type == CU_MEMORYTYPE_HOST)
        return host_side((const char *)at.host + first, size, writes, out);
    if (!array)
        return device_side(at.device + first, size, writes, out);
    out->bytes = array->bytes + first;
    return CUDA_SUCCESS;
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *box, CUstream stream)
{
    ENTER(IN_CONTEXT);
    VALID(box->WidthInBytes && box->Height && box->Depth && !box->srcLOD && !box->dstLOD);
    side to, from;
    TRY(find_side(box, PLACE(box, dst), true, &to));
    TRY(find_side(box, PLACE(box, src), false, &from));
    return queue_copy(stream, to, from, box->WidthInBytes, box->Height, box->Depth);
}

static CUresult find_texels(const CUDA_RESOURCE_DESC *resource, texels *out)
{
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY) {
        *out = *(texels *)use(ARRAY, resource->res.array.hArray);
        return out->base.context == current_context() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
    }
    REQUIRE(resource->resType == CU_RESOURCE_TYPE_PITCH2D, CUDA_ERROR_NOT_SUPPORTED);
    const __typeof__(resource->res.pitch2D) *rows = &resource->res.pitch2D;
    size_t texel = texel_size(rows->format, rows->numChannels), pitch = rows->pitchInBytes;
    VALID(texel && rows->width && rows->height && rows->width * texel <= pitch);
    VALID(rows->devPtr % TEXTURE_ALIGNMENT == 0 && pitch % PITCH_ALIGNMENT == 0);
    side under;
    TRY(device_side(rows->devPtr, (rows->height - 1) * pitch + rows->width * texel, false, &under));
    *out = (texels){.shape = {rows->width, rows->height, 0, rows->format, rows->numChannels, 0},
                    texel,
                    pitch,
                    under.bytes,
                    .sampling = {{0}}};
    return CUDA_SUCCESS;
}

static unsigned long long new_view(object_kind kind, texels of)
{
    texels *view = create(kind, sizeof *view, 0, 0);
    of.base = view->base;
    *view = of;
    return (uintptr_t)view;
}

CUresult cuTexObjectCreate(CUtexObject *out, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    ENTER(IN_CONTEXT);
    const unsigned known = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES;
    REQUIRE(!view && !(sampling->flags & ~known), CUDA_ERROR_NOT_SUPPORTED);
    VALID(sampling->filterMode == CU_TR_FILTER_MODE_POINT ||
          !(sampling->flags & CU_TRSF_READ_AS_INTEGER));
    texels of;
    TRY(find_texels(resource, &of));
    of.sampling = *sampling;
    *out = new_view(TEXTURE, of);
    return CUDA_SUCCESS;
}

CUresult cuSurfObjectCreate(CUsurfObject *out, const CUDA_RESOURCE_DESC *resource)
{
    ENTER(IN_CONTEXT);
    texels of;
    TRY(find_texels(resource, &of));
    VALID(of.shape.Flags & CUDA_ARRAY3D_SURFACE_LDST);
    *out = new_view(SURFACE, of);
    return CUDA_SUCCESS;
}

CUresult cuTexObjectDestroy(CUtexObject texture)
{
    ENTER(IN_CONTEXT);
    destroy(use(TEXTURE, (void *)(uintptr_t)texture));
    return CUDA_SUCCESS;
}

CUresult cuSurfObjectDestroy(CUsurfObject surface)
{
    ENTER(IN_CONTEXT);
    destroy(use(SURFACE, (void *)(uintptr_t)surface));
    return CUDA_SUCCESS;
}
