// Reads a kernel's signature, and checks the arguments of a dispatch against it.
#include "work/signature.h"

#include "work/image.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_LISTED 16

_Static_assert((int)SEAM_IMAGE_2D == SM_SHAPE_2D && (int)SEAM_IMAGE_ARRAY == SM_SHAPE_ARRAY &&
                   (int)SEAM_IMAGE_3D == SM_SHAPE_3D,
               "a declared shape is compared with an image's own");

// ---- Missing code ------------------------------------------------------------------------------

// `which` is an API, or one of its devices.
static bool has_code(const seam_kernel_desc *desc, const char *which)
{
    const struct {
        const char *api;
        bool has;
    } apis[] = {{"cuda", desc->cuda || desc->ptx || desc->cubin},
                {"opencl", desc->opencl || desc->opencl_binary},
                {"metal", desc->metal || desc->metallib},
                {"vulkan", desc->spirv != NULL},
                {"cpu", desc->cpu != NULL}};
    for (size_t i = 0; i < SM_COUNT(apis); i++)
        if (strncmp(which, apis[i].api, strlen(apis[i].api)) == 0)
            return apis[i].has;
    return false;
}

static seam_status refuse_device(const seam_kernel_desc *desc, const char *api, const char *reason)
{
    seam_device_entry entries[MOST_LISTED];
    size_t count = seam_device_list(entries, MOST_LISTED), able = 0;
    sm_error_set("kernel \"%s\" has no code for %s%s%s. Add that code to its description by hand",
                 desc->entry, api, reason ? ": " : "", reason ? reason : "");
    for (size_t i = 0; i < SM_MIN(count, MOST_LISTED); i++)
        if (!entries[i].problem[0] && has_code(desc, entries[i].which))
            sm_error_set("%s%s\"%s\" (%s)", seam_last_error(),
                         able++ ? ", " : ", or open a device that can run it: ", entries[i].which,
                         entries[i].name);
    return sm_fail(SEAM_ERROR_UNSUPPORTED, "%s.%s", seam_last_error(),
                   able ? "" : " No other device here can run it either.");
}

// ---- Reading -----------------------------------------------------------------------------------

static seam_status refuse_signature(const seam_kernel_desc *desc, const char *problem)
{
    return sm_fail(SEAM_ERROR_INVALID,
                   "kernel \"%s\": its signature %s. Make it again with this version of memseam.",
                   desc->entry, problem);
}

static bool is_valid(const seam_declaration *declared)
{
    if (!declared->name || !SM_IS_ZERO_AFTER(declared, seam_declaration, formats))
        return false;
    if (declared->kind == SEAM_ARG_READS_IMAGE || declared->kind == SEAM_ARG_WRITES_IMAGE)
        return declared->shape >= SEAM_IMAGE_2D && declared->shape <= SEAM_IMAGE_3D &&
               (!declared->options ||
                (declared->options == SEAM_ARG_SAMPLED && declared->kind == SEAM_ARG_READS_IMAGE));
    return declared->size > 0 && !declared->options &&
           (declared->kind == SEAM_ARG_READS || declared->kind == SEAM_ARG_WRITES ||
            declared->kind == SEAM_ARG_VALUE);
}

// False unless each value lies in the block, and the ranks are 0, 1, 2 and so on, in any order.
static bool pack(sm_signature *signature, const seam_convention *convention)
{
    size_t first = convention->block_size > 0;
    uint64_t ranks = 0;
    signature->block_size = convention->block_size;
    signature->operands = first;
    for (size_t i = 0; i < signature->count; i++) {
        sm_declared *each = &signature->parameters[i];
        int32_t place = convention->places[i];
        if (place < 0) {
            each->position.operand = SM_LEFT_OUT;
        } else if (each->as.kind == SEAM_ARG_VALUE) {
            if ((uint64_t)place + each->as.size > signature->block_size)
                return false;
            each->position = (sm_position){0, (uint32_t)place};
        } else {
            if ((size_t)place >= signature->count)
                return false;
            ranks |= UINT64_C(1) << place;
            each->position.operand = (int32_t)first + place;
            signature->operands++;
        }
    }
    return ranks == (UINT64_C(1) << (signature->operands - first)) - 1;
}

static seam_status fill(const sm_driver *driver, const seam_kernel_desc *desc,
                        const seam_convention *convention, sm_signature *signature)
{
    for (size_t i = 0; i < signature->count; i++) {
        sm_declared *each = &signature->parameters[i];
        *each = (sm_declared){desc->signature->parameters[i], .position.operand = (int32_t)i};
        if (!is_valid(&each->as))
            return refuse_signature(desc, "has a parameter of no known kind");
        snprintf(each->name, sizeof each->name, "%s", each->as.name);
        each->as.name = each->name;
    }
    if (signature->passing == SEAM_PASS_PACKED) {
        if ((signature->count > 0 && !convention->places) || !pack(signature, convention))
            return refuse_signature(desc, "has places that do not fit its parameters");
    } else if (signature->passing == SEAM_PASS_COUNTS_LAST && signature->count > 0) {
        signature->block_size = signature->count * sizeof(uint64_t);
        signature->operands++;
    }
    size_t most = SM_MIN(driver->facts.max_value_bytes, SM_MAX_BLOCK_BYTES);
    if (signature->block_size > most)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "kernel \"%s\": its values take %zu bytes, above this device's limit of "
                       "%zu. Put them in a buffer.",
                       desc->entry, signature->block_size, most);
    return SEAM_OK;
}

seam_status sm_signature_create(const sm_driver *driver, const seam_kernel_desc *desc,
                                const char **entry, sm_signature **out)
{
    const seam_signature *given = desc->signature;
    if ((given->parameter_count > 0 && !given->parameters) ||
        (given->convention_count > 0 && !given->conventions) ||
        !SM_IS_ZERO_AFTER(given, seam_signature, convention_count))
        return refuse_signature(desc, "has a list that is NULL, or reserved bytes that are set");
    const char *api = driver->api->name;
    seam_convention convention = {0};
    for (size_t i = 0; i < given->convention_count; i++)
        if (given->conventions[i].api && strcmp(given->conventions[i].api, api) == 0)
            convention = given->conventions[i];
    if (convention.passing < SEAM_PASS_PLAIN || convention.passing > SEAM_PASS_COUNTS_LAST ||
        !SM_IS_ZERO_AFTER(&convention, seam_convention, places))
        return refuse_signature(desc, "has a convention of no known kind");
    if (!has_code(desc, api))
        return refuse_device(desc, api, convention.missing);
    size_t count = given->parameter_count, most = driver->facts.max_arguments - 1;
    if (count > most)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "kernel \"%s\" has %zu parameters, above this device's limit of %zu. Pack "
                       "values into a struct.",
                       desc->entry, count, most);

    *out = malloc(sizeof **out + count * sizeof(sm_declared));
    if (!*out)
        return sm_fail_memory("a kernel's signature");
    **out = (sm_signature){.passing = convention.passing, .operands = count, .count = count};
    *entry = convention.entry ? convention.entry : desc->entry;
    return fill(driver, desc, &convention, *out);
}

// ---- Checking ----------------------------------------------------------------------------------

static seam_status refuse_kind(const seam_declaration *declared)
{
    static const char *const remedies[] = {
        [SEAM_ARG_READS] = "a buffer. Pass it with seam_reads",
        [SEAM_ARG_WRITES] = "a buffer that the kernel writes. Pass it with seam_writes",
        [SEAM_ARG_VALUE] = "a value. Pass it with seam_value or seam_variable",
        [SEAM_ARG_READS_IMAGE] = "an image that the kernel reads. Pass it with seam_reads_image",
        [SEAM_ARG_WRITES_IMAGE] = "an image that the kernel writes. Pass it with seam_writes_image",
    };
    return sm_fail(SEAM_ERROR_INVALID, "is %s.",
                   declared->options ? "an image with a sampler. Pass it with seam_sampled"
                                     : remedies[declared->kind]);
}

static seam_status check_image(const seam_declaration *declared, const seam_image_desc *image)
{
    if ((int)sm_image_shape_of(image) != declared->shape)
        return sm_fail(SEAM_ERROR_INVALID, "is %s, but got %s.",
                       sm_shape_name((sm_image_shape)declared->shape),
                       sm_shape_name(sm_image_shape_of(image)));
    if (declared->formats >> image->format & 1)
        return SEAM_OK;
    sm_error_set("got an image of %s, but takes only", seam_format_name(image->format));
    for (seam_format format = 1, count = 0; format < SM_FORMAT_END; format++)
        if (declared->formats >> format & 1)
            sm_error_set("%s%s %s", seam_last_error(), count++ ? "," : "",
                         seam_format_name(format));
    return sm_fail(SEAM_ERROR_INVALID, "%s. Make the image so, or declare another %s.",
                   seam_last_error(),
                   declared->kind == SEAM_ARG_WRITES_IMAGE ? "[format]" : "type of texel");
}

// Most elements have a power of two of bytes, which spares a division.
static bool is_whole(size_t size, size_t element)
{
    return (sm_is_power_of_two(element) ? size & (element - 1) : size % element) == 0;
}

// The message is the end of a sentence about the parameter.
static seam_status check_arg(const seam_declaration *declared, const seam_arg *arg)
{
    if (declared->kind < SEAM_ARG_VALUE) {
        if (arg->kind < declared->kind || arg->kind >= SEAM_ARG_VALUE || arg->options)
            return refuse_kind(declared);
        if (is_whole(arg->as.span.size, declared->size))
            return SEAM_OK;
        return sm_fail(SEAM_ERROR_INVALID,
                       "has elements of %u bytes, but got a span of %zu. Pass whole elements, and "
                       "check that the host's type is laid out as the kernel's.",
                       declared->size, arg->as.span.size);
    }
    if (arg->kind != declared->kind || (arg->options & ~SEAM_ARG_VARIABLE) != declared->options)
        return refuse_kind(declared);
    if (arg->kind != SEAM_ARG_VALUE)
        return check_image(declared, &arg->as.image.handle->desc);
    if (arg->as.value.size == declared->size)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_INVALID, "has %u bytes, but got %zu. Pass a value of its type.",
                   declared->size, arg->as.value.size);
}

seam_status sm_signature_check(const sm_signature *signature, const char *caller,
                               const seam_arg *args, size_t count)
{
    if (count != signature->count)
        return sm_fail(SEAM_ERROR_INVALID, "%s: the kernel takes %zu arguments, but got %zu.",
                       caller, signature->count, count);
    for (size_t i = 0; i < count; i++) {
        const seam_declaration *declared = &signature->parameters[i].as;
        seam_status status = check_arg(declared, &args[i]);
        if (status != SEAM_OK)
            return sm_fail(status, "%s, argument %zu: \"%s\" %s", caller, i, declared->name,
                           seam_last_error());
    }
    return SEAM_OK;
}
