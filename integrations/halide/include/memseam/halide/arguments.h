// Part of memseam/halide.h: makes arguments, and checks them against a pipeline and their spans.
#ifndef MEMSEAM_HALIDE_ARGUMENTS_H
#define MEMSEAM_HALIDE_ARGUMENTS_H

#include <memseam/halide.h>

#include <HalideRuntime.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static __thread char sm_hl_message[1024];

const char *seam_halide_error(void)
{
    return sm_hl_message;
}

__attribute__((format(printf, 1, 2))) static void sm_hl_say(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(sm_hl_message, sizeof sm_hl_message, format, values);
    va_end(values);
}

#define SM_HL_FAIL(status, ...) (sm_hl_say(__VA_ARGS__), (seam_status)(status))

// Passes on the result of a call to the library, with its message.
static seam_status sm_hl_pass(seam_status status)
{
    return status == SEAM_OK ? status : SM_HL_FAIL(status, "%s", seam_last_error());
}

seam_halide_arg seam_halide_buffer(seam_arg use, const seam_halide_dim *dim, int32_t dimensions)
{
    seam_halide_arg arg;
    memset(&arg, 0, sizeof arg);
    arg.use = use;
    if (dimensions < 0 || dimensions > SEAM_HALIDE_MAX_DIMENSIONS || (dimensions > 0 && !dim)) {
        arg.problem = "needs from 0 to SEAM_HALIDE_MAX_DIMENSIONS dimensions, and their array";
        return arg;
    }
    arg.dimensions = dimensions;
    for (int32_t i = 0; i < dimensions; i++)
        arg.dim[i] = dim[i];
    return arg;
}

seam_halide_arg seam_halide_interleaved(seam_arg use, int32_t width, int32_t height,
                                        int32_t channels, int32_t row_stride)
{
    seam_halide_dim dim[] = {{0, width, channels}, {0, height, row_stride}, {0, channels, 1}};
    seam_halide_arg arg = seam_halide_buffer(use, dim, 3);
    if (row_stride < (int64_t)width * channels)
        arg.problem = "has rows that overlap: the row stride counts elements, not pixels";
    return arg;
}

seam_halide_arg seam_halide_planar(seam_arg use, int32_t width, int32_t height, int32_t channels,
                                   int32_t row_stride)
{
    int32_t plane;
    bool too_large = __builtin_mul_overflow(row_stride, height, &plane);
    seam_halide_dim dim[] = {{0, width, 1}, {0, height, row_stride}, {0, channels, plane}};
    seam_halide_arg arg = seam_halide_buffer(use, dim, 3);
    if (too_large)
        arg.problem = "has planes of 2^31 elements or more, which no Halide stride can span";
    else if (row_stride < width)
        arg.problem = "has rows that overlap: the row stride is less than the width";
    return arg;
}

seam_halide_arg seam_halide_crop(seam_halide_arg arg, int32_t dimension, int32_t min,
                                 int32_t extent)
{
    if (dimension < 0 || dimension >= arg.dimensions) {
        arg.problem = "was cropped along a dimension that it does not have";
        return arg;
    }
    seam_halide_dim *dim = &arg.dim[dimension];
    int64_t before = (int64_t)min - dim->min;
    if (before < 0 || before + extent > dim->extent ||
        __builtin_add_overflow(arg.skip, before * dim->stride, &arg.skip))
        arg.problem = "was cropped to a range that is not inside it";
    dim->min = min;
    dim->extent = extent;
    return arg;
}

seam_halide_arg seam_halide_value(const void *data, size_t size)
{
    return seam_halide_buffer(seam_value(data, size), NULL, 0);
}

seam_halide_arg seam_halide_typed(seam_halide_arg arg, int code, int bits)
{
    if (bits < 1 || bits > 64 || code < 0 || code > UINT8_MAX)
        arg.problem = "has a type that Halide does not: give a halide_type_code_t and 1 to 64 bits";
    arg.type_code = (uint8_t)code;
    arg.type_bits = (uint8_t)bits;
    return arg;
}

// An argument on its way to the pipeline.
typedef struct sm_hl_slot {
    seam_arg use; // for a buffer, from its first element to its last
    struct halide_buffer_t buffer;
    struct halide_dimension_t dim[SEAM_HALIDE_MAX_DIMENSIONS];
    seam_buffer *scratch;          // stands in for a span that Halide cannot bind
    struct halide_buffer_t *array; // the caller's, or NULL
    seam_span array_span;
    seam_buffer *wrapped; // for this call alone
} sm_hl_slot;

static size_t sm_hl_element_size(const struct halide_filter_argument_t *formal)
{
    return ((size_t)formal->type.bits + 7) / 8;
}

static const char *sm_hl_type_name(unsigned code)
{
    static const char *const names[] = {"int", "uint", "float", "handle", "bfloat"};
    return code < sizeof names / sizeof *names ? names[code] : "unknown";
}

static seam_status sm_hl_check_kind(const struct halide_filter_argument_t *formal,
                                    const seam_halide_arg *arg)
{
    seam_arg_kind kind = arg->use.kind;
    if (arg->problem)
        return SM_HL_FAIL(SEAM_ERROR_INVALID, "\"%s\" %s.", formal->name, arg->problem);
    if (arg->type_bits &&
        (arg->type_code != formal->type.code || arg->type_bits != formal->type.bits))
        return SM_HL_FAIL(SEAM_ERROR_INVALID, "\"%s\" has the type %s%d, and was given %s%d.",
                          formal->name, sm_hl_type_name(formal->type.code), formal->type.bits,
                          sm_hl_type_name(arg->type_code), arg->type_bits);
    if (formal->kind == halide_argument_kind_input_scalar) {
        if (kind == SEAM_ARG_VALUE && arg->use.as.value.data &&
            arg->use.as.value.size == sm_hl_element_size(formal))
            return SEAM_OK;
        return SM_HL_FAIL(SEAM_ERROR_INVALID,
                          "\"%s\" is a scalar. Pass it with seam_halide_value and a size of %zu.",
                          formal->name, sm_hl_element_size(formal));
    }
    bool output = formal->kind == halide_argument_kind_output_buffer;
    if (kind != SEAM_ARG_WRITES && kind != (output ? SEAM_ARG_OVERWRITES : SEAM_ARG_READS))
        return SM_HL_FAIL(SEAM_ERROR_INVALID, "\"%s\" is an %s buffer. Pass it with %s.",
                          formal->name, output ? "output" : "input",
                          output ? "seam_writes or seam_overwrites" : "seam_reads");
    if (!arg->use.as.span.buffer)
        return SM_HL_FAIL(SEAM_ERROR_INVALID, "the buffer of \"%s\" is NULL.", formal->name);
    if (arg->dimensions != formal->dimensions)
        return SM_HL_FAIL(SEAM_ERROR_INVALID, "\"%s\" has %d dimensions, and was given %d.",
                          formal->name, formal->dimensions, arg->dimensions);
    return SEAM_OK;
}

// Whether the elements fill their bytes: each stride is the product of the extents below it.
static bool sm_hl_is_dense(const seam_halide_arg *arg, uint64_t elements)
{
    uint64_t filled = 1;
    for (int32_t pass = 0; pass < arg->dimensions; pass++)
        for (int32_t i = 0; i < arg->dimensions; i++)
            if ((uint64_t)arg->dim[i].stride == filled)
                filled *= (uint64_t)arg->dim[i].extent;
    return filled == elements;
}

// Halide checks its accesses against a shape, but cannot check the shape against the memory.
static seam_status sm_hl_fit(const struct halide_filter_argument_t *formal,
                             const seam_halide_arg *arg, seam_arg *use)
{
    uint64_t elements = 1;
    bool overflow = false;
    for (int32_t i = 0; i < arg->dimensions; i++) {
        seam_halide_dim dim = arg->dim[i];
        if (dim.extent < 1 || dim.stride < 0)
            return SM_HL_FAIL(SEAM_ERROR_INVALID,
                              "dimension %d of \"%s\" has extent %d and stride %d. An extent must "
                              "be at least 1, and a stride at least 0.",
                              i, formal->name, dim.extent, dim.stride);
        overflow |=
            __builtin_add_overflow(elements, (int64_t)(dim.extent - 1) * dim.stride, &elements);
    }
    seam_span span = arg->use.as.span;
    size_t size = sm_hl_element_size(formal), room = span.size / size;
    size_t whole = seam_buffer_size(span.buffer);
    if (span.offset > whole || span.size > whole - span.offset)
        return SM_HL_FAIL(SEAM_ERROR_OUT_OF_RANGE,
                          "the span of \"%s\", %zu bytes from %zu, leaves its buffer of %zu bytes.",
                          formal->name, span.size, span.offset, whole);
    if (overflow || arg->skip > room || elements > room - arg->skip)
        return SM_HL_FAIL(SEAM_ERROR_OUT_OF_RANGE,
                          "the shape of \"%s\" reaches %.0f bytes, and its span has %zu. Strides "
                          "count elements, not bytes.",
                          formal->name, ((double)arg->skip + (double)elements) * (double)size,
                          span.size);
    use->as.span =
        seam_range(span.buffer, span.offset + (size_t)arg->skip * size, (size_t)elements * size);
    if (use->kind == SEAM_ARG_OVERWRITES && !sm_hl_is_dense(arg, elements))
        use->kind = SEAM_ARG_WRITES;
    return SEAM_OK;
}

static seam_status sm_hl_fill_slot(const struct halide_filter_argument_t *formal,
                                   const seam_halide_arg *arg, sm_hl_slot *slot)
{
    seam_status status = sm_hl_check_kind(formal, arg);
    slot->use = arg->use;
    if (status != SEAM_OK || arg->use.kind == SEAM_ARG_VALUE)
        return status;
    slot->buffer.type = formal->type;
    slot->buffer.dimensions = arg->dimensions;
    slot->buffer.dim = slot->dim;
    for (int32_t i = 0; i < arg->dimensions; i++) {
        slot->dim[i].min = arg->dim[i].min;
        slot->dim[i].extent = arg->dim[i].extent;
        slot->dim[i].stride = arg->dim[i].stride;
    }
    return sm_hl_fit(formal, arg, &slot->use);
}

#endif
