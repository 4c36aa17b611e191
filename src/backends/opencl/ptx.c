// NVIDIA's driver checks no argument of a build that does not describe its parameters, and one of
// the wrong size corrupts its heap. Its binaries are PTX, which says enough.
#include "backends/opencl/program.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DEVICES 32

char *sm_cl_ptx_of(cl_program code)
{
    size_t sizes[MOST_DEVICES] = {0}, bytes = 0, count, built = 0;
    sm_cl.GetProgramInfo(code, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &bytes);
    count = SM_MIN(bytes / sizeof *sizes, MOST_DEVICES);
    while (built < count && sizes[built] == 0)
        built++;
    char *texts[MOST_DEVICES] = {0};
    if (built == count || !(texts[built] = calloc(sizes[built] + 1, 1)))
        return NULL;
    sm_cl.GetProgramInfo(code, CL_PROGRAM_BINARIES, count * sizeof *texts, (void *)texts, NULL);
    return texts[built];
}

// The declaration reads like `.param .u64 .ptr .shared .align 4 blur_param_2`, or for a struct
// `.param .align 4 .b8 blur_param_2[12]`. It comes before any use of the name.
void sm_cl_ptx_describe(const char *ptx, const char *entry, cl_uint index, sm_cl_parameter *out)
{
    char name[300], line[100];
    int length = snprintf(name, sizeof name, " %s_param_%u", entry, index);
    const char *at = (size_t)length < sizeof name ? strstr(ptx, name) : NULL, *start = at;
    if (!at)
        return;
    while (start > ptx && strncmp(start, ".param", 6) != 0)
        start--;
    snprintf(line, sizeof line, "%.*s ", (int)SM_MIN(at - start, 90), start);
    if (strstr(line, "ref ")) // an image or a sampler
        return;
    out->kind = strstr(line, ".shared ")  ? SM_CL_LOCAL
                : strstr(line, ".const ") ? SM_CL_CONSTANT
                : strstr(line, ".ptr ")   ? SM_CL_GLOBAL
                                          : SM_CL_VALUE;
    snprintf(out->name, sizeof out->name, "%.60s", name + 1);
    if (out->kind == SM_CL_VALUE)
        out->size = strtoul(strrchr(line, '.') + 2, NULL, 10) / 8 *
                    (at[length] == '[' ? strtoul(at + length + 1, NULL, 10) : 1);
}
