// Size probes. The driver names a parameter's type only after a build, so the source is searched
// for the types beforehand. A wrong guess costs a second build, and never gives a wrong size.
#include "backends/opencl/program.h"
#include "base/numbers.h"
#include "base/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "sm_size_of_"
#define LONGEST_TYPE 96

size_t sm_cl_builtin_size(const char *type, size_t *unpadded)
{
    seam_type found = sm_cl_builtin_type(type);
    *unpadded = found.lanes == 3 ? 3 * found.width : 0;
    return found.size;
}

typedef struct probe_name {
    char text[sizeof PREFIX + LONGEST_TYPE];
} probe_name;

static probe_name name_for(const char *type)
{
    probe_name name;
    snprintf(name.text, sizeof name.text, PREFIX "%s", type);
    for (char *space = name.text; (space = strchr(space, ' '));)
        *space = '_';
    return name;
}

void sm_cl_probe_group(const sm_cl_driver *cl, cl_program code, const char *name, size_t group[3])
{
    cl_kernel probe = sm_cl.CreateKernel(code, name, NULL);
    if (probe) {
        sm_cl.GetKernelWorkGroupInfo(probe, cl->device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                     3 * sizeof *group, group, NULL);
        sm_cl.ReleaseKernel(probe);
    }
}

size_t sm_cl_probe_read(const sm_cl_driver *cl, cl_program code, const char *type)
{
    size_t group[3] = {0};
    sm_cl_probe_group(cl, code, name_for(type).text, group);
    return group[0];
}

// The source need not end in a line's end, and its last line may end in a backslash.
static void add_lines(sm_cl_probes *probes, const char *text, size_t length)
{
    size_t needed = probes->length + length + 3;
    if (needed > probes->capacity && !probes->has_failed) {
        char *larger = realloc(probes->text, probes->capacity = 2 * needed);
        if ((probes->has_failed = !larger))
            free(probes->text);
        probes->text = larger;
    }
    if (probes->has_failed)
        return;
    probes->length +=
        (size_t)snprintf(probes->text + probes->length, length + 3, "\n\n%.*s", (int)length, text);
}

void sm_cl_probes_print(sm_cl_probes *probes, const char *format, ...)
{
    char text[8 * sizeof(probe_name) + 160];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    add_lines(probes, text, strlen(text));
}

// The driver gives a type's name with the macros expanded, so a macro's probe would serve nobody.
// Some drivers cannot build a kernel that has no parameter.
void sm_cl_probes_add(sm_cl_probes *probes, const char *type)
{
    const char *space = strrchr(type, ' ');
    probe_name name = name_for(type);
    sm_cl_probes_print(probes,
                       "#if !defined(has_%s) && !defined(%.95s)\n#define has_%s\n"
                       "__kernel __attribute__((reqd_work_group_size(sizeof(%.95s), 1, 1)))\n"
                       "void %s(int sm_unused) {}\n#endif\n",
                       name.text, space ? space + 1 : type, name.text, type, name.text);
    probes->count++;
}

// ---- Guessing ----------------------------------------------------------------------------------

typedef struct token {
    const char *text;
    size_t length;
} token;

static const char *past_comment(const char *at)
{
    const char *end = strstr(at + 2, "*/");
    return end ? end + 2 : at + strlen(at);
}

// A word, a comment, a string, a whole directive, or one character.
static token read_token(const char *start)
{
    const char *at = start + 1;
    if (start[0] == '/' && start[1] == '*') {
        at = past_comment(start);
    } else if (start[0] == '#' || (start[0] == '/' && start[1] == '/')) {
        while (*at && (*at != '\n' || at[at[-1] == '\r' ? -2 : -1] == '\\'))
            at = start[0] == '#' && at[0] == '/' && at[1] == '*' ? past_comment(at) : at + 1;
    } else if (*start == '"' || *start == '\'') {
        while (*at && *at != *start && *at != '\n')
            at += at[0] == '\\' && at[1] ? 2 : 1;
        at += *at != '\0';
    } else {
        while (sm_is_in_name(*start) && sm_is_in_name(*at))
            at++;
    }
    return (token){start, (size_t)(at - start)};
}

static bool is_one_of(token word, const char *list)
{
    char text[32];
    snprintf(text, sizeof text, "%.*s", (int)SM_MIN(word.length, sizeof text), word.text);
    return sm_cl_has_word(list, text);
}

// The words of one parameter. A plain value has its type's one or two, and its name.
typedef struct parameter {
    token words[3];
    size_t count;
} parameter;

static void end_parameter(sm_cl_probes *probes, parameter *seen)
{
    bool tagged = seen->count == 3 && is_one_of(seen->words[0], "struct union enum");
    token first = seen->words[0], last = seen->words[tagged];
    bool is_value = tagged || (seen->count == 2 && strncmp(first.text, "image", 5) != 0 &&
                               !is_one_of(first, "sampler_t queue_t unsigned signed"));
    seen->count = 0;
    if (!is_value || first.length + last.length + 2 > LONGEST_TYPE)
        return;
    char type[LONGEST_TYPE];
    snprintf(type, sizeof type, "%.*s%s%.*s", tagged ? (int)first.length : 0, first.text,
             tagged ? " " : "", (int)last.length, last.text);
    size_t unpadded;
    if (sm_cl_builtin_size(type, &unpadded) == 0)
        sm_cl_probes_add(probes, type);
}

// The source's own conditions are repeated round the probes, since a type may exist only under
// them.
void sm_cl_probes_guess(sm_cl_probes *probes, const char *source)
{
    if (strstr(source, PREFIX)) // it holds its own
        return;
    bool in_heading = false;
    int depth = 0;
    parameter seen = {0};
    for (const char *at = source; *(at += strspn(at, " \t\r\n\\"));) {
        token next = read_token(at);
        at += next.length;
        if (*next.text == '#') {
            const char *name = next.text + 1 + strspn(next.text + 1, " \t");
            if (seen.count >= 2 && seen.count <= SM_COUNT(seen.words))
                end_parameter(probes, &seen);
            if (*name && is_one_of(read_token(name), "if ifdef ifndef elif else endif"))
                add_lines(probes, next.text, next.length);
        } else if (!in_heading) {
            in_heading = is_one_of(next, "kernel __kernel");
            depth = 0;
        } else if (*next.text == '{' || *next.text == ';') {
            in_heading = false;
        } else if (depth == 1 && (*next.text == ',' || *next.text == ')')) {
            end_parameter(probes, &seen);
            depth -= *next.text == ')';
        } else if (depth == 0 || (*next.text == '/' && next.length > 1) ||
                   is_one_of(next, "const private __private volatile")) {
            depth += *next.text == '(';
        } else {
            depth += (*next.text == '(') - (*next.text == ')');
            if (sm_is_in_name(*next.text) && seen.count < SM_COUNT(seen.words))
                seen.words[seen.count++] = next;
            else
                seen.count = SM_COUNT(seen.words) + 1;
        }
    }
}
