// `memseam explain`: makes the memory that the options describe, and reports its placement.
#include "harness/system.h"
#include "machine.h"
#include "problem.h"
#include "scratch_file.h"
#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: memseam explain [OPTION]...\n\n"
    "Makes memory like yours on a device, and says how it is placed, why, and what would\n"
    "make it shared.\n\n"
    "  --size BYTES       such as 1000, 64KiB, 16MiB or 1GiB (default 1MiB)\n"
    "  --kind KIND        heap (seam_buffer_wrap; the default), allocated (seam_buffer_alloc)\n"
    "                     or file (seam_buffer_load)\n"
    "  --alignment BYTES  the largest power of two that divides the address, or the offset in\n"
    "                     the file (default: 16 for the heap, as malloc promises; offset 0)\n"
    "  --flags LIST       any of track, manual, constant, read-only, pin, device-only,\n"
    "                     in-place and mirror, with commas\n"
    "  --device WHICH     such as cuda or opencl:1 (default: MEMSEAM_DEVICE, else the best)\n"
    "  --json             print JSON";

typedef enum memory_kind {
    KIND_HEAP,
    KIND_ALLOCATED,
    KIND_FILE
} memory_kind;

static const char *const kind_names[] = {"heap", "allocated", "file"};

// In the order of the bits of seam_flags.
static const char *const flag_names[] = {"track", "manual",      "constant", "read-only",
                                         "pin",   "device-only", "in-place", "mirror"};
_Static_assert(SEAM_MIRROR == 1 << (COUNT_OF(flag_names) - 1), "a flag has no name");

enum {
    MALLOC_ALIGNMENT = 16,
    LARGEST_ALIGNMENT = 1 << 30
};

typedef struct question {
    size_t size;
    size_t alignment; // 0 where the library picks the address
    memory_kind kind;
    unsigned flags;
} question;

static bool parse_kind(const char *text, memory_kind *out)
{
    for (size_t i = 0; i < COUNT_OF(kind_names); i++) {
        if (strcmp(text, kind_names[i]) == 0) {
            *out = (memory_kind)i;
            return true;
        }
    }
    return complain("--kind takes heap, allocated or file, not \"%s\"", text);
}

static bool parse_alignment(const char *text, question *asked)
{
    if (!text) {
        asked->alignment = asked->kind == KIND_HEAP ? MALLOC_ALIGNMENT : 0;
        return true;
    }
    if (asked->kind == KIND_ALLOCATED)
        return complain("--alignment does not apply to --kind allocated: memseam aligns it");
    if (!parse_size("--alignment", text, &asked->alignment))
        return false;
    size_t alignment = asked->alignment;
    if (alignment == 0 || (alignment & (alignment - 1)) || alignment > LARGEST_ALIGNMENT)
        return complain("--alignment takes a power of two up to 1GiB, not \"%s\"", text);
    return true;
}

static bool parse_question(char **words, common_options *common, question *asked)
{
    const char *size = "1MiB", *kind = "heap", *alignment = NULL, *flags = NULL;
    const option options[] = {
        {"--size", &size}, {"--kind", &kind}, {"--alignment", &alignment}, {"--flags", &flags}};
    return parse_options(words, options, COUNT_OF(options), common) &&
           parse_size("--size", size, &asked->size) && parse_kind(kind, &asked->kind) &&
           parse_alignment(alignment, asked) &&
           (!flags ||
            parse_choices("--flags", flags, flag_names, COUNT_OF(flag_names), &asked->flags));
}

// The buffer starts `alignment` bytes into a block that is aligned to twice that, so that it is
// never better aligned by luck.
static bool wrap_heap(seam_device *device, const question *asked, void **block, seam_buffer **out)
{
    size_t outer = 2 * asked->alignment;
    if (outer < host_page_size())
        outer = host_page_size();
    if (!(*block = sm_aligned_alloc(asked->alignment + asked->size, outer)))
        return fail("the heap has no room for %s", size_text(asked->size).text);
    char *start = (char *)*block + asked->alignment;
    return succeeded(seam_buffer_wrap(device, start, asked->size, asked->flags, out));
}

static bool load_file(seam_device *device, const question *asked, seam_buffer **out)
{
    int fd = open_scratch_file();
    if (fd < 0)
        return false;
    size_t offset = asked->alignment;
    bool ok = resize_file(fd, offset + asked->size) ||
              fail("TMPDIR has no room for a file of %s", size_text(asked->size).text);
    ok = ok && succeeded(seam_buffer_load_fd(device, fd, offset, asked->size, asked->flags, out));
    close_file(fd);
    return ok;
}

static bool make_buffer(seam_device *device, const question *asked, void **block, seam_buffer **out)
{
    if (asked->kind == KIND_HEAP)
        return wrap_heap(device, asked, block, out);
    if (asked->kind == KIND_FILE)
        return load_file(device, asked, out);
    return succeeded(seam_buffer_alloc(device, asked->size, asked->flags, out));
}

static void print_flags(unsigned flags, const char *quote)
{
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(flag_names); i++) {
        if (flags >> i & 1) {
            printf("%s%s%s%s", separator, quote, flag_names[i], quote);
            separator = ", ";
        }
    }
}

// `buffer` is NULL if the memory was refused.
static void print_answer(const seam_device *device, const question *asked,
                         const seam_buffer *buffer)
{
    printf("device     %s (%s)\n", seam_device_name(device), seam_device_api(device));
    printf("memory     %s, %s", kind_names[asked->kind], size_text(asked->size).text);
    if (asked->alignment)
        printf(", aligned to %s", size_text(asked->alignment).text);
    printf("\nflags      %s", asked->flags ? "" : "none");
    print_flags(asked->flags, "");
    if (buffer)
        printf("\nplacement  %s\nreason     %s\n\n%s\n",
               seam_placement_name(seam_buffer_placement(buffer)),
               seam_reason_name(seam_buffer_reason(buffer)), seam_buffer_explain(buffer));
    else
        printf("\nplacement  refused\n\n%s\n", problem());
}

static void print_answer_json(const seam_device *device, const question *asked,
                              const seam_buffer *buffer)
{
    print_json_string("{\"device\": ", seam_device_name(device));
    print_json_string(", \"api\": ", seam_device_api(device));
    printf(",\n \"kind\": \"%s\", \"size\": %zu", kind_names[asked->kind], asked->size);
    if (asked->alignment)
        printf(", \"alignment\": %zu", asked->alignment);
    fputs(", \"flags\": [", stdout);
    print_flags(asked->flags, "\"");
    print_json_string("],\n \"placement\": ",
                      buffer ? seam_placement_name(seam_buffer_placement(buffer)) : "refused");
    print_json_string(", \"reason\": ",
                      buffer ? seam_reason_name(seam_buffer_reason(buffer)) : NULL);
    print_json_string(",\n \"explanation\": ", buffer ? seam_buffer_explain(buffer) : problem());
    puts("}");
}

int explain_command(char **words)
{
    common_options common;
    question asked = {0};
    if (!parse_question(words, &common, &asked))
        return EXIT_USAGE;
    if (common.help) {
        puts(help);
        return EXIT_SUCCESS;
    }
    seam_device *device;
    if (!succeeded(seam_device_open(common.device, &device))) {
        complain("%s", problem());
        return EXIT_FAILURE;
    }
    void *block = NULL;
    seam_buffer *buffer = NULL;
    bool made = make_buffer(device, &asked, &block, &buffer);
    (common.json ? print_answer_json : print_answer)(device, &asked, buffer);
    seam_buffer_release(buffer);
    sm_aligned_free(block);
    seam_device_close(device);
    return made ? EXIT_SUCCESS : EXIT_FAILURE;
}
