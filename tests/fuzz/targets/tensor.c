// The shapes and strides of DLPack tensors. The span that the library finds must be the one that
// 128-bit arithmetic finds, and an import must cover those bytes and keep the strides' meaning.
#include "fuzz.h"
#include "interop/dlpack/abi.h"

#include <memseam/dlpack.h>

#define ARENA ((wide)1 << 20)
#define MOST_AXES 64
#define FAR ((wide)1 << 64)

typedef struct extent {
    wide before, size; // in bytes
    int64_t strides[MOST_AXES];
} extent;

static seam_status measure(const seam_tensor *tensor, extent *out)
{
    int bits = tensor->bits * tensor->lanes;
    if (bits % 8)
        return SEAM_ERROR_UNSUPPORTED;
    if (!bits || tensor->ndim < 0 || tensor->ndim > MOST_AXES)
        return SEAM_ERROR_INVALID;
    wide elements = 1, below = 0, above = 0;
    for (int i = tensor->ndim; i-- > 0;) {
        if (tensor->shape[i] < 0)
            return SEAM_ERROR_INVALID;
        wide stride = tensor->strides ? tensor->strides[i] : elements;
        wide reach = SM_MIN((stride < 0 ? -stride : stride) * (tensor->shape[i] - 1), FAR);
        *(stride < 0 ? &below : &above) += reach;
        out->strides[i] = (int64_t)stride;
        elements = SM_MIN(elements * tensor->shape[i], FAR);
    }
    out->before = elements ? below * (bits / 8) : 0;
    out->size = elements ? (below + above + 1) * (bits / 8) : 0;
    return out->size > PTRDIFF_MAX ? SEAM_ERROR_OUT_OF_RANGE : SEAM_OK;
}

static void check_span(const seam_tensor *tensor, seam_status wanted, const extent *bytes)
{
    seam_span span;
    REQUIRE(EXPLAINED(seam_tensor_span(tensor, &span)) == wanted);
    if (wanted == SEAM_OK)
        REQUIRE(span.offset == tensor->offset - bytes->before && span.size == bytes->size);
    else
        REQUIRE(!span.buffer);
}

static void count_deletion(sm_dl_versioned *tensor)
{
    ++*(int *)tensor->context;
}

static void check_import(const seam_tensor *tensor, seam_status wanted, const extent *bytes)
{
    static unsigned char arena[ARENA];
    int deletions = 0;
    sm_dl_versioned source = {
        SM_DL_MAJOR, .context = &deletions, .deleter = count_deletion,
        .tensor = {arena, SM_DL_CPU, .ndim = tensor->ndim, .bits = tensor->bits,
                   .lanes = tensor->lanes, .shape = (int64_t *)tensor->shape,
                   .strides = (int64_t *)tensor->strides, .byte_offset = tensor->offset}};
    seam_tensor got;
    REQUIRE(EXPLAINED(seam_dlpack_import(cpu_device(), (void *)&source, 0, &got)) == wanted);
    if (wanted == SEAM_OK) {
        seam_span span;
        REQUIRE(seam_tensor_span(&got, &span) == SEAM_OK && span.offset == 0);
        REQUIRE(span.size == bytes->size && seam_buffer_size(got.buffer) == span.size);
        REQUIRE(!span.size ||
                (uint8_t *)seam_buffer_data(got.buffer) + got.offset == arena + tensor->offset);
        for (int i = 0; i < tensor->ndim; i++)
            REQUIRE(got.shape[i] == tensor->shape[i] &&
                    (!span.size || got.strides[i] == bytes->strides[i]));
    }
    REQUIRE(deletions == 0 && seam_buffer_release(got.buffer) == SEAM_OK);
    REQUIRE(deletions == (wanted == SEAM_OK));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static seam_buffer *buffer;
    REQUIRE(buffer || seam_buffer_alloc(cpu_device(), ARENA, 0, &buffer) == SEAM_OK);
    input in = {data, size};
    int64_t shape[MOST_AXES], strides[MOST_AXES];
    seam_tensor tensor = {buffer, .shape = shape, .strides = take_byte(&in) % 4 ? strides : NULL};
    tensor.ndim = (int32_t)take_number(&in, 6);
    tensor.bits = take_byte(&in) ^ 8;
    tensor.lanes = (uint16_t)take_number(&in, 4) ^ 1;
    tensor.offset = (size_t)take_number(&in, 200);
    for (int i = 0; i < SM_MIN(tensor.ndim, MOST_AXES); i++) {
        shape[i] = take_number(&in, 9) ^ 1;
        strides[i] = take_number(&in, 50) ^ -(int64_t)(take_byte(&in) % 2);
    }

    extent bytes;
    seam_status status = measure(&tensor, &bytes);
    bool outside = status == SEAM_OK && (bytes.before > tensor.offset ||
                                         tensor.offset - bytes.before + bytes.size > ARENA);
    check_span(&tensor, outside ? SEAM_ERROR_OUT_OF_RANGE : status, &bytes);
    // An import must believe the producer about where its memory lies.
    if (!outside)
        check_import(&tensor, status, &bytes);
    return 0;
}
