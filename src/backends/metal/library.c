// Makes libraries from a metallib or from source.
#include "backends/metal/driver.h"
#include "base/error.h"
#include "base/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define FIRST_LINE "#line 1\n"

seam_status sm_metal_make_string(const char *text, const char *what, id *out)
{
    *out = SM_SEND(sm_objc.string_class, string_with_utf8, text);
    if (!*out)
        return sm_fail(SEAM_ERROR_COMPILE, "the kernel's %s is not valid UTF-8.", what);
    return SEAM_OK;
}

seam_status sm_metal_load_library(id device, const seam_kernel_desc *desc, id *out)
{
    id error = NULL;
    id data = sm_objc.new_data(desc->metallib, desc->metallib_size, NULL, NULL); // it copies
    if (!data)
        return sm_fail_memory("a metallib");
    *out = SM_SEND(device, new_library_from_data, data, &error);
    sm_objc.release_data(data);
    if (!*out)
        return sm_fail(SEAM_ERROR_COMPILE, "Metal does not load the metallib: %s",
                       sm_metal_error_text(error));
    return SEAM_OK;
}

// "metal3.0", "macos-metal2.4" or "ios-metal2.4", as an MTLLanguageVersion. Else 0.
static NSUInteger version_named(const char *name)
{
    const char *at = strstr(name, "metal");
    at = at ? at + strlen("metal") : "";
    bool is_plain = strlen(at) == 3 && at[0] >= '1' && at[0] <= '9' && at[1] == '.' &&
                    at[2] >= '0' && at[2] <= '9';
    return is_plain ? (NSUInteger)(at[0] - '0') << 16 | (NSUInteger)(at[2] - '0') : 0;
}

// Takes the options of the `metal` command that have a match at run time. Macros become lines of
// `text`, which has `room` for them.
static seam_status apply_options(const char *line, id options, char *text, size_t room)
{
    for (sm_option word; sm_option_next(&line, &word);) {
        const char *value;
        bool is_fast = strcmp(word.text, "-ffast-math") == 0;
        if (is_fast || strcmp(word.text, "-fno-fast-math") == 0) {
            SM_SEND(options, set_fast_math, (BOOL)is_fast);
        } else if ((value = sm_option_value(&line, &word, "-D")) && *value) {
            size_t name = strcspn(value, "="), used = strlen(text);
            snprintf(text + used, room - used, "#define %.*s %s\n", (int)name, value,
                     value[name] ? value + name + 1 : "1");
        } else if (strncmp(word.text, "-std=", strlen("-std=")) == 0 && version_named(word.text)) {
            SM_SEND(options, set_language_version, version_named(word.text));
        } else {
            return sm_fail(
                SEAM_ERROR_COMPILE,
                "Metal compiles at run time with no option \"%.64s\". Give -DNAME=VALUE, "
                "-ffast-math, -fno-fast-math or -std=metal3.0, or build a metallib.",
                word.text);
        }
    }
    return SEAM_OK;
}

static seam_status make_source(const seam_kernel_desc *desc, id options, id *out)
{
    const char *line = desc->metal_options ? desc->metal_options : "", *source = desc->metal;
    if (strncmp(source, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        source += strlen(BYTE_ORDER_MARK);
    // "-DA" grows most: to four times its length.
    size_t room = 4 * strlen(line) + sizeof FIRST_LINE + strlen(source);
    char *text = calloc(room, 1);
    if (!text)
        return sm_fail_memory("a kernel's source");
    seam_status status = apply_options(line, options, text, room);
    size_t used = strlen(text);
    snprintf(text + used, room - used, "%s%s", used ? FIRST_LINE : "", source);
    if (status == SEAM_OK)
        status = sm_metal_make_string(text, "Metal source", out);
    free(text);
    return status;
}

seam_status sm_metal_compile_library(id device, const seam_kernel_desc *desc, id *out)
{
    id source, error = NULL, options = SM_GET(sm_objc.compile_options_class, create);
    // Metal alone assumes by default that there are no NaNs or infinities.
    SM_SEND(options, set_fast_math, 0);
    SM_SEND(options, set_language_version, sm_objc.language_version);
    seam_status status = make_source(desc, options, &source);
    if (status == SEAM_OK &&
        !(*out = SM_SEND(device, new_library_from_source, source, options, &error)))
        status = sm_fail(SEAM_ERROR_COMPILE, "the Metal source does not compile:\n%s",
                         sm_metal_error_text(error));
    SM_GET(options, release);
    return status;
}
