// A mangled name holds no sizes, and an extern "C" kernel has none. So the source is compiled with
// a probe: a kernel template whose arguments are a number for each parameter, which NVRTC then
// spells out in the probe's own mangled name.
#include "backends/cuda/signature.h"

#include "backends/cuda/names.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"
#define MOST_KERNELS 256 // in one probe

// A number's bytes are, from the lowest: the seam_takes, the seam_scalar, the width, the lanes, and
// four of the size. A list begins with a number that has only its highest bit set.
#define LIST_START (UINT64_C(1) << 63)
_Static_assert(SEAM_SCALAR_VOID == 1 && SEAM_SCALAR_BOOL == 2 && SEAM_SCALAR_SIGNED == 3 &&
                   SEAM_SCALAR_UNSIGNED == 4 && SEAM_SCALAR_FLOAT == 6 && SEAM_SCALAR_BFLOAT == 7 &&
                   SEAM_SCALAR_STRUCT == 8 && SEAM_TAKES_SPAN == 1 && SEAM_TAKES_VALUE == 2,
               "the probe spells these as numbers");
static const char probe_source[] =
    "\n\nstruct __half; struct __half2; struct __nv_bfloat16; struct __nv_bfloat162;\n"
    "typedef unsigned long long sm_code;\n"
    "template <sm_code sm_k, sm_code sm_w, sm_code sm_n, sm_code sm_s> struct sm_is\n"
    "{ static const sm_code sm_v = sm_k << 8 | sm_w << 16 | sm_n << 24 | sm_s << 32; };\n"
    "template <class sm_T, class = char> struct sm_other : sm_is<8, 0, 0, 0> {};\n"
    "template <class sm_T> struct sm_other<sm_T, decltype(char(sizeof(sm_T)))>\n"
    ": sm_is<__is_enum(sm_T) ? 5 : 8, __is_enum(sm_T) * sizeof(sm_T), __is_enum(sm_T),"
    " sizeof(sm_T)> {};\n"
    "template <class sm_T> struct sm_type : sm_other<sm_T> {};\n"
    "template <class sm_T> struct sm_type<const sm_T> : sm_type<sm_T> {};\n"
    "template <class sm_T> struct sm_type<volatile sm_T> : sm_type<sm_T> {};\n"
    "template <class sm_T> struct sm_type<const volatile sm_T> : sm_type<sm_T> {};\n"
    "#define SM_TYPE(T, k, w, n, s) template <> struct sm_type<T> : sm_is<k, w, n, s> {};\n"
    "#define SM_ONE(T, k) SM_TYPE(T, k, sizeof(T), 1, sizeof(T))\n"
    "#define SM_MANY(T, V, k, n) SM_TYPE(V##n, k, sizeof(T), n, sizeof(V##n))\n"
    "#define SM_ALL(T, V, k) SM_ONE(T, k) SM_MANY(T, V, k, 1) SM_MANY(T, V, k, 2)"
    " SM_MANY(T, V, k, 3) SM_MANY(T, V, k, 4)\n"
    "SM_TYPE(void, 1, 0, 0, 0) SM_ONE(bool, 2) SM_ONE(char, char(-1) < 0 ? 3 : 4)\n"
    "SM_ALL(signed char, char, 3) SM_ALL(unsigned char, uchar, 4) SM_ALL(short, short, 3)\n"
    "SM_ALL(unsigned short, ushort, 4) SM_ALL(int, int, 3) SM_ALL(unsigned, uint, 4)\n"
    "SM_ALL(long, long, 3) SM_ALL(unsigned long, ulong, 4) SM_ALL(long long, longlong, 3)\n"
    "SM_ALL(unsigned long long, ulonglong, 4) SM_ALL(float, float, 6) SM_ALL(double, double, 6)\n"
    "SM_TYPE(__half, 6, 2, 1, 2) SM_TYPE(__half2, 6, 2, 2, 4)\n"
    "SM_TYPE(__nv_bfloat16, 7, 2, 1, 2) SM_TYPE(__nv_bfloat162, 7, 2, 2, 4)\n"
    "template <class sm_T> struct sm_takes { static const sm_code sm_v = sm_type<sm_T>::sm_v | 2; "
    "};\n"
    "template <class sm_T> struct sm_takes<sm_T *>\n"
    "{ static const sm_code sm_v = sm_type<sm_T>::sm_v | 1; };\n"
    "template <sm_code...> struct sm_list {};\n"
    "template <sm_code sm_i, class... sm_T>\n"
    "__device__ sm_list<1ull << 63 | sm_i, sm_takes<sm_T>::sm_v...> sm_of(void (*)(sm_T...));\n"
    "template <class...> __global__ void sm_probe() {}\n";

struct sm_cuda_signature {
    sm_cuda_signature *next;
    size_t count; // 0 if the compiler did not tell
    uint64_t codes[SM_MAX_ARGUMENTS];
    char entry[];
};

void sm_cuda_signatures_free(sm_cuda_signature *known)
{
    for (sm_cuda_signature *next; known; known = next) {
        next = known->next;
        free(known);
    }
}

// ---- The source's text -------------------------------------------------------------------------

// It only suggests which kernels to probe, and gives names for messages. No type comes from it.

// The name of the next __global__ function, which its parameter list follows. NULL after the last.
static const char *next_kernel(const char *at)
{
    if (!(at = strstr(at, "__global__")))
        return NULL;
    for (size_t length; *at; at += length + (length == 0)) {
        length = sm_cuda_name_length(at);
        bool is_called = length > 0 && at[length + strspn(at + length, SPACES)] == '(';
        if (is_called && strncmp(at, "__", 2) != 0)
            return at;
    }
    return NULL;
}

// The last word of each parameter is its name.
static void read_names(const char *source, const char *entry, seam_parameter *out, size_t count)
{
    for (const char *colon; (colon = memchr(entry, ':', strcspn(entry, "<")));)
        entry = colon + 1;
    size_t wanted = sm_cuda_name_length(entry), index = 0;
    const char *at = source;
    while ((at = next_kernel(at)) &&
           (sm_cuda_name_length(at) != wanted || strncmp(at, entry, wanted) != 0)) {
    }
    int depth = 0;
    for (size_t length; at && *at && index < count && (depth > 0 || *at != '{'); at += length) {
        length = sm_cuda_name_length(at);
        if (length > 0 && depth == 1)
            snprintf(out[index].name, sizeof out->name, "%.*s", (int)length, at);
        if (at[0] == '/' && at[1] == '/')
            length = strcspn(at, "\n");
        if (at[0] == '/' && at[1] == '*' && strstr(at, "*/"))
            length = (size_t)(strstr(at, "*/") + 2 - at);
        depth += (strchr("(<[", *at) != NULL) - (strchr(")>]", *at) != NULL);
        index += (*at == ',' && depth == 1) || (*at == ')' && depth == 0 ? count : 0);
        length += length == 0;
    }
}

// ---- Probing -----------------------------------------------------------------------------------

static sm_cuda_signature *find(sm_cuda_signature *known, const char *entry, size_t length)
{
    while (known && (strncmp(known->entry, entry, length) != 0 || known->entry[length]))
        known = known->next;
    return known;
}

static sm_cuda_signature *add(sm_cuda_signature **known, const char *entry, size_t length)
{
    sm_cuda_signature *made = calloc(1, sizeof *made + length + 1);
    if (made) {
        memcpy(made->entry, entry, length);
        made->next = *known;
        *known = made;
    }
    return made;
}

// Each number is spelt "Ly", its digits and "E".
static void read_codes(const char *lowered, sm_cuda_signature **kernels, size_t count)
{
    sm_cuda_signature *current = NULL;
    for (char *end; (lowered = strstr(lowered, "Ly")); lowered = end) {
        uint64_t code = strtoull(lowered + 2, &end, 10);
        if (code & LIST_START)
            current = code - LIST_START < count ? kernels[code - LIST_START] : NULL;
        else if (current && current->count < SM_MAX_ARGUMENTS)
            current->codes[current->count++] = code;
    }
}

static bool probe(const sm_code *code, sm_cuda_target target, sm_cuda_signature **kernels,
                  size_t count)
{
    size_t source_size = strlen(code->source) + sizeof probe_source, size = 16, used = 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(kernels[i]->entry) + 48;
    char *source = malloc(source_size + size), *expression = source + source_size;
    if (!source)
        return false;
    snprintf(source, source_size, "%s%s", code->source, probe_source);
    for (size_t i = 0; i < count; i++)
        used +=
            (size_t)snprintf(expression + used, size - used, "%sdecltype(sm_of<%zu>(%s))%s",
                             i ? "" : "sm_probe<", i, kernels[i]->entry, i + 1 < count ? "," : ">");
    seam_kernel_desc desc = {.entry = "sm_probe", .cuda = source, .cuda_options = code->options};
    sm_cuda_compiled made;
    bool has_compiled = sm_cuda_compile(&desc, expression, target, &made) == SEAM_OK;
    if (has_compiled)
        read_codes(made.lowered, kernels, count);
    sm_cuda_compiled_free(&made);
    free(source);
    return has_compiled;
}

static bool is_template(const char *source, const char *name)
{
    const char *start = name;
    while (start > source && !strchr(";{}", start[-1]))
        start--;
    const char *word = strstr(start, "template");
    return word && word < name;
}

// The first probe is for all the source's plain kernels. If a guess at those is wrong, as for one
// in a namespace, each has a probe of its own.
static const sm_cuda_signature *learn(sm_cuda_signature **known, const sm_code *code,
                                      sm_cuda_target target, const char *entry)
{
    bool is_first = !*known;
    sm_cuda_signature *kernels[MOST_KERNELS] = {add(known, entry, strlen(entry))};
    size_t count = 1;
    for (const char *at = code->source;
         kernels[0] && is_first && count < MOST_KERNELS && (at = next_kernel(at));) {
        size_t length = sm_cuda_name_length(at);
        if (!is_template(code->source, at) && !find(*known, at, length))
            count += (kernels[count] = add(known, at, length)) != NULL;
    }
    if (kernels[0] && !probe(code, target, kernels, count) && count > 1) {
        kernels[1]->next = NULL;
        sm_cuda_signatures_free(*known);
        *known = kernels[0];
        probe(code, target, kernels, 1);
    }
    return kernels[0];
}

// ---- PTX ---------------------------------------------------------------------------------------

// It tells floats from integers. A pointer is an integer of 64 bits, and ".b32" could be anything.
static void read_ptx(const char *ptx, const char *exact, seam_parameter *out, size_t count)
{
    const char *at = ptx;
    size_t length = strlen(exact);
    while ((at = strstr(at, ".entry"))) {
        at += 6 + strspn(at + 6, SPACES);
        if (sm_cuda_name_length(at) == length && strncmp(at, exact, length) == 0)
            break;
    }
    const char *end = at ? strchr(at, ')') : NULL;
    for (size_t i = 0; end && i < count && (at = strstr(at, ".param")) && at < end; i++) {
        at += 6 + strspn(at + 6, SPACES);
        uint32_t width = *at == '.' && at[1] ? (uint32_t)strtoul(at + 2, NULL, 10) / 8 : 0;
        bool is_float = width > 0 && at[1] == 'f';
        if (!is_float && (width == 0 || width == 8 || at[1] == 'b'))
            continue;
        out[i].takes = SEAM_TAKES_VALUE;
        out[i].type =
            (seam_type){is_float ? SEAM_SCALAR_FLOAT : SEAM_SCALAR_INTEGER, width, 1, width};
    }
}

void sm_cuda_signature_read(sm_cuda_signature **known, const sm_code *code, sm_cuda_target target,
                            const char *entry, const char *exact, seam_parameter *out, size_t count)
{
    entry += strspn(entry, " &");
    const sm_cuda_signature *found = find(*known, entry, strlen(entry));
    if (code->source) {
        found = found ? found : learn(known, code, target, entry);
        read_names(code->source, entry, out, count);
    }
    if ((!found || found->count == 0) && code->assembly)
        read_ptx(code->assembly, exact, out, count);
    for (size_t i = 0; found && i < SM_MIN(found->count, count); i++) {
        uint64_t number = found->codes[i];
        out[i].takes = (seam_takes)(number & 0xFF);
        out[i].type = (seam_type){(seam_scalar)(number >> 8 & 0xFF), number >> 16 & 0xFF,
                                  number >> 24 & 0xFF, (uint32_t)(number >> 32)};
    }
}
