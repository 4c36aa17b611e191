// Arguments: making them, and checking a list of them.
#include "work/arguments.h"

#include "work/image.h"

#include <string.h>

static seam_arg span_arg(seam_arg_kind kind, seam_span span)
{
    seam_arg arg = {.kind = kind, .as.reserved = {0}};
    arg.as.span = span;
    return arg;
}

seam_arg seam_reads(seam_span span)
{
    return span_arg(SEAM_ARG_READS, span);
}

seam_arg seam_writes(seam_span span)
{
    return span_arg(SEAM_ARG_WRITES, span);
}

seam_arg seam_overwrites(seam_span span)
{
    return span_arg(SEAM_ARG_OVERWRITES, span);
}

seam_arg seam_value(const void *data, size_t size)
{
    seam_arg arg = {.kind = SEAM_ARG_VALUE, .as.reserved = {0}};
    arg.as.value.size = size;
    arg.as.value.data = data;
    if (data && size <= sizeof arg.as.value.bytes)
        memcpy(arg.as.value.bytes, data, size);
    return arg;
}

seam_arg seam_uniform(const void *data, size_t size)
{
    seam_arg arg = seam_value(data, size);
    arg.options = SEAM_ARG_UNIFORM;
    return arg;
}

seam_arg seam_local(size_t size)
{
    seam_arg arg = {.kind = SEAM_ARG_LOCAL, .as.reserved = {0}};
    arg.as.value.size = size;
    return arg;
}

seam_arg seam_reached(seam_arg span)
{
    span.options |= SEAM_ARG_REACHED;
    return span;
}

seam_arg seam_variable(const void *data, size_t size)
{
    seam_arg arg = seam_value(data, size);
    arg.options = SEAM_ARG_VARIABLE;
    return arg;
}

seam_grid seam_grid1(size_t n)
{
    return (seam_grid){n, 1, 1};
}

seam_grid seam_grid2(size_t width, size_t height)
{
    return (seam_grid){width, height, 1};
}

seam_grid seam_grid3(size_t width, size_t height, size_t depth)
{
    return (seam_grid){width, height, depth};
}

// ---- Checking ----------------------------------------------------------------------------------

static uint32_t options_of(seam_arg_kind kind)
{
    if (kind == SEAM_ARG_VALUE)
        return SEAM_ARG_VARIABLE | SEAM_ARG_UNIFORM;
    if (kind == SEAM_ARG_READS_IMAGE)
        return SEAM_ARG_SAMPLED;
    return kind < SEAM_ARG_VALUE ? SEAM_ARG_REACHED : 0;
}

// An argument that is neither a plain span nor a plain value.
static seam_status check_special(const sm_work *work, const char *what, const seam_arg *arg)
{
    bool is_placeless = arg->kind == SEAM_ARG_LOCAL || arg->kind == SEAM_ARG_SAMPLER;
    if (arg->kind < SEAM_ARG_READS || (arg->kind > SEAM_ARG_WRITES_IMAGE && !is_placeless) ||
        (arg->options & ~options_of(arg->kind)))
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: it was not made by seam_reads, seam_writes, "
                       "seam_overwrites or seam_value.",
                       what);
    if (!work->program && (is_placeless || arg->options))
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: only a dispatch takes seam_local, seam_reached, seam_variable, "
                       "seam_uniform and samplers.",
                       what);
    return sm_arg_has_sampling(arg) ? sm_arg_check_sampling(arg, what) : SEAM_OK;
}

static seam_status add_arg(sm_work *work, const char *what, const seam_arg *arg)
{
    if (arg->options || arg->kind < SEAM_ARG_READS || arg->kind > SEAM_ARG_VALUE) {
        SM_TRY(check_special(work, what, arg));
        if (arg->kind > SEAM_ARG_VALUE)
            return sm_arg_is_image(arg) ? sm_work_add_image(work, what, arg) : SEAM_OK;
    }
    if (arg->kind != SEAM_ARG_VALUE)
        return sm_work_add(work, what, arg->kind, arg->as.span);
    if (!arg->as.value.data || arg->as.value.size == 0)
        return sm_fail(SEAM_ERROR_INVALID, "%s: the value is %s.", what,
                       arg->as.value.data ? "empty" : "NULL");
    return SEAM_OK;
}

seam_status sm_work_add_args(sm_work *work, const char *caller, const seam_arg *args, size_t count,
                             size_t limit)
{
    if (count > 0 && !args)
        return sm_fail(SEAM_ERROR_INVALID, "%s: the list of %zu arguments is NULL.", caller, count);
    if (count > limit)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "%s: %zu arguments is above the limit of %zu. Pack values "
                       "into a struct, and spans into one buffer.",
                       caller, count, limit);
    for (size_t i = 0; i < count; i++) {
        // The argument's number is put into words only once it has failed.
        seam_status status = add_arg(work, "", &args[i]);
        if (status != SEAM_OK)
            return sm_fail(status, "%s, argument %zu%s", caller, i, seam_last_error());
    }
    return SEAM_OK;
}
