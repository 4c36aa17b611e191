// The types of a kernel's parameters. The driver names a typedef without resolving it, so the
// compiler is asked, through a probe: an empty kernel whose required group holds the answer.
#include "backends/opencl/program.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "sm_type_of_"

static const struct {
    const char *name;
    seam_scalar scalar;
    uint32_t width;
    const char *extension;
} scalars[] = {
    {"char", SEAM_SCALAR_SIGNED, 1, NULL},          {"uchar", SEAM_SCALAR_UNSIGNED, 1, NULL},
    {"short", SEAM_SCALAR_SIGNED, 2, NULL},         {"ushort", SEAM_SCALAR_UNSIGNED, 2, NULL},
    {"int", SEAM_SCALAR_SIGNED, 4, NULL},           {"uint", SEAM_SCALAR_UNSIGNED, 4, NULL},
    {"long", SEAM_SCALAR_SIGNED, 8, NULL},          {"ulong", SEAM_SCALAR_UNSIGNED, 8, NULL},
    {"half", SEAM_SCALAR_FLOAT, 2, "cl_khr_fp16"},  {"float", SEAM_SCALAR_FLOAT, 4, NULL},
    {"double", SEAM_SCALAR_FLOAT, 8, "cl_khr_fp64"}};
static const char *const suffixes[] = {"", "2", "3", "4", "8", "16"};

#define BUILTINS (SM_COUNT(scalars) * SM_COUNT(suffixes))

static seam_type builtin_at(size_t index)
{
    static const uint32_t counts[] = {1, 2, 3, 4, 8, 16};
    uint32_t lanes = counts[index % SM_COUNT(suffixes)];
    size_t row = index / SM_COUNT(suffixes);
    return (seam_type){scalars[row].scalar, scalars[row].width, lanes,
                       scalars[row].width * (lanes == 3 ? 4 : lanes)};
}

seam_type sm_cl_builtin_type(const char *name)
{
    for (size_t i = 0; i < BUILTINS; i++) {
        const char *scalar = scalars[i / SM_COUNT(suffixes)].name;
        if (strncmp(name, scalar, strlen(scalar)) == 0 &&
            strcmp(name + strlen(scalar), suffixes[i % SM_COUNT(suffixes)]) == 0)
            return builtin_at(i);
    }
    return (seam_type){.scalar = strcmp(name, "void") == 0 ? SEAM_SCALAR_VOID : 0};
}

// ---- Probes ------------------------------------------------------------------------------------

typedef struct names {
    char type[sizeof((sm_cl_parameter){0}).type];
    char probe[sizeof PREFIX + sizeof((sm_cl_parameter){0}).type];
} names;

// Those of the value, or of what the pointer points at. Both are empty for other parameters.
static names names_of(const sm_cl_parameter *parameter)
{
    names made = {0};
    sm_cl_parameter_kind kind = parameter->kind;
    if (kind != SM_CL_VALUE && kind != SM_CL_GLOBAL && kind != SM_CL_CONSTANT)
        return made;
    size_t length = strcspn(parameter->type, "*");
    while (length > 0 && parameter->type[length - 1] == ' ')
        length--;
    if (strpbrk(parameter->type, "(["))
        return made;
    memcpy(made.type, parameter->type, length);
    snprintf(made.probe, sizeof made.probe, PREFIX "%s", made.type);
    for (char *space = made.probe; (space = strchr(space, ' '));)
        *space = '_';
    return made;
}

// SM_INDEX(T) counts from 2 through the built-in types, and is 1 for any other.
static void add_macros(sm_cl_probes *probes)
{
    sm_cl_probes_print(probes, "#define SM_IS(T, U, n) + (n) * __builtin_types_compatible_p(T, U)");
    sm_cl_probes_print(probes, "#define SM_ROW(T, S, n) SM_IS(T, S, n) SM_IS(T, S##2, n + 1) "
                               "SM_IS(T, S##3, n + 2) SM_IS(T, S##4, n + 3) SM_IS(T, S##8, n + 4) "
                               "SM_IS(T, S##16, n + 5)");
    for (size_t i = 0; i < SM_COUNT(scalars); i++) {
        const char *extension = scalars[i].extension;
        if (extension)
            sm_cl_probes_print(probes,
                               "#ifndef %s\n#define SM_%zu(T)\n#else\n"
                               "#pragma OPENCL EXTENSION %s : enable",
                               extension, i, extension);
        sm_cl_probes_print(probes, "#define SM_%zu(T) SM_ROW(T, %s, %zu)\n%s", i, scalars[i].name,
                           1 + i * SM_COUNT(suffixes), extension ? "#endif" : "");
    }
    _Static_assert(SM_COUNT(scalars) == 11, "SM_INDEX lists them");
    sm_cl_probes_print(probes, "#define SM_INDEX(T) (1 SM_0(T) SM_1(T) SM_2(T) SM_3(T) SM_4(T) "
                               "SM_5(T) SM_6(T) SM_7(T) SM_8(T) SM_9(T) SM_10(T))");
}

static void add_probe(sm_cl_probes *probes, sm_cl_parameter *parameter)
{
    names name = names_of(parameter);
    if (!name.type[0] || sm_cl_builtin_type(name.type).scalar)
        return;
    if (probes->count++ == 0)
        add_macros(probes);
    sm_cl_probes_print(probes,
                       "#ifndef has_%s\n#define has_%s\n__kernel "
                       "__attribute__((reqd_work_group_size(sizeof(%s), SM_INDEX(%s), 1)))\n"
                       "void %s(int sm_unused) {}\n#endif",
                       name.probe, name.probe, name.type, name.type, name.probe);
}

static seam_type ask_compiler(sm_cl_driver *cl, sm_cl_module *module, const sm_code *code,
                              const char *probe)
{
    size_t answer[3] = {0};
    sm_mutex_lock(&module->base.lock);
    if (!module->has_tried_typed && code->source) {
        seam_kernel_desc desc = {
            .entry = probe, .opencl = code->source, .opencl_options = code->options};
        sm_cl_build_with_probes(cl, module->compiled ? module->compiled : module->loaded, &desc,
                                add_probe, &module->typed);
    }
    module->has_tried_typed = true;
    if (module->typed)
        sm_cl_probe_group(cl, module->typed, probe, answer);
    sm_mutex_unlock(&module->base.lock);
    if (answer[1] >= 2 && answer[1] - 2 < BUILTINS)
        return builtin_at(answer[1] - 2);
    return (seam_type){answer[1] ? SEAM_SCALAR_STRUCT : 0, .size = (uint32_t)answer[0]};
}

void sm_cl_launch_describe(sm_driver *driver, const sm_launch *launch, const sm_code *code,
                           seam_parameter *out)
{
    SM_CL_SERIAL(driver);
    const sm_cl_program *own = (const sm_cl_program *)launch->program;
    const seam_parameter *end = out + launch->count;
    for (const sm_cl_parameter *each = own->parameters;
         each < own->parameters + own->count && out < end; each++) {
        if (each->kind == SM_CL_LOCAL || each->kind == SM_CL_SAMPLER)
            continue;
        snprintf(out->name, sizeof out->name, "%s", each->name);
        names name = names_of(each);
        if (name.type[0]) {
            out->takes = each->kind == SM_CL_VALUE ? SEAM_TAKES_VALUE : SEAM_TAKES_SPAN;
            out->type = sm_cl_builtin_type(name.type);
            if (!out->type.scalar)
                out->type = ask_compiler(sm_cl_driver_of(driver), (sm_cl_module *)own->base.module,
                                         code, name.probe);
        }
        out++;
    }
}
