// Loads a cubin, PTX or source, and finds kernels and variables by their names in C++.
#include "backends/cuda/module.h"

#include "backends/cuda/compiler.h"
#include "backends/cuda/cubin.h"
#include "backends/cuda/names.h"
#include "backends/cuda/signature.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

// One module of the driver's.
typedef struct sm_cuda_unit {
    struct sm_cuda_unit *next;
    CUmodule handle;
    char *names; // the mangled ones
    char *ptx;   // NULL for the first unit, and where it is not known
} unit;

// An entry that the compiler has resolved.
typedef struct sm_cuda_alias {
    struct sm_cuda_alias *next;
    char *lowered;
    char entry[];
} alias;

static const char *const form_names[] = {"cubin", "PTX", "compiled source"};

sm_code sm_cuda_module_code(const seam_kernel_desc *desc)
{
    return (sm_code){desc->cuda, desc->cuda_options, desc->ptx, desc->cubin, desc->cubin_size};
}

static void free_unit(unit *old)
{
    if (old) {
        free(old->names);
        free(old->ptx);
    }
    free(old);
}

void sm_cuda_module_clear(sm_driver *driver, sm_module *module)
{
    sm_cuda_module *own = (sm_cuda_module *)module;
    sm_cuda_visit visit;
    bool entered = sm_cuda_enter(sm_cuda_device_of(driver), &visit) == CUDA_SUCCESS;
    for (unit *each = own->units, *next; each; each = next) {
        next = each->next;
        if (entered)
            sm_cu.ModuleUnload(each->handle);
        free_unit(each);
    }
    sm_cuda_leave(&visit);
    sm_cuda_signatures_free(own->signatures);
    for (alias *each = own->aliases, *next; each; each = next) {
        next = each->next;
        free(each->lowered);
        free(each);
    }
}

// ---- Finding names -----------------------------------------------------------------------------

// Gets a kernel or a variable by its exact name.
typedef CUresult (*getter)(CUmodule module, const char *name, void *out);

static CUresult get_function(CUmodule module, const char *name, void *out)
{
    return sm_cu.ModuleGetFunction(out, module, name);
}

static CUresult get_variable(CUmodule module, const char *name, void *out)
{
    CUdeviceptr address = 0;
    size_t size = 0;
    CUresult result = sm_cu.ModuleGetGlobal(&address, &size, module, name);
    *(sm_cuda_range *)out = (sm_cuda_range){address, size};
    return result;
}

// Gives the exact name under which the unit has `name`, or NULL.
static seam_status resolve(const unit *in, const char *name, getter get, void *out,
                           const char **exact)
{
    CUresult result = get(in->handle, *exact = name, out);
    if (result != CUDA_ERROR_NOT_FOUND)
        return sm_cuda_status(result, "look up a name");
    *exact = NULL;
    for (const char *each = in->names; *each; each += strlen(each) + 1) {
        if (!sm_cuda_name_matches(each, name) || (*exact && strcmp(*exact, each) == 0) ||
            (result = get(in->handle, each, out)) == CUDA_ERROR_NOT_FOUND)
            continue;
        SM_TRY(sm_cuda_status(result, "look up a name"));
        if (*exact)
            return sm_fail(SEAM_ERROR_COMPILE,
                           "\"%s\" is overloaded. Give one of its mangled names, such as %s or %s.",
                           name, *exact, each);
        *exact = each;
    }
    return *exact ? sm_cuda_status(get(in->handle, *exact, out), "look up a name") : SEAM_OK;
}

// Whether `name` stands as a whole between `text` and `end`.
static bool mentions(const char *text, const char *end, const char *name)
{
    for (size_t length; text < end; text += length + 1)
        if ((length = sm_cuda_name_length(text)) == strlen(name) && !memcmp(text, name, length))
            return true;
    return false;
}

// The name that a line of PTX declares as a variable of the module, which the caller frees.
static seam_status declared_variable(const char *line, char **name, bool *is_constant)
{
    *name = NULL;
    const char *end = line + strcspn(line, "[=;(\n");
    *is_constant = mentions(line, end, "const");
    if (*line != '.' || !(*is_constant || mentions(line, end, "global")))
        return SEAM_OK;
    while (end[-1] == ' ')
        end--;
    const char *start = end;
    while (start > line && start[-1] != ' ' && start[-1] != '\t')
        start--;
    if (!(*name = calloc((size_t)(end - start) + 1, 1)))
        return sm_fail_memory("a kernel's variables");
    memcpy(*name, start, (size_t)(end - start));
    return SEAM_OK;
}

static seam_status add_link(const unit *first, const char *name, bool is_constant,
                            sm_cuda_entry *entry)
{
    sm_cuda_range own, home = {0};
    CUresult result = get_variable(entry->unit->handle, name, &own);
    if (result == CUDA_SUCCESS)
        result = get_variable(first->handle, name, &home);
    // Names with a dollar are the compiler's, and need not mean the same in both.
    if (result == CUDA_ERROR_NOT_FOUND || *name == '$' || (!result && own.size != home.size))
        return SEAM_OK;
    SM_TRY(sm_cuda_status(result, "look up a variable"));
    sm_cuda_link *links = realloc(entry->links, (entry->link_count + 1) * sizeof *links);
    if (!links)
        return sm_fail_memory("a kernel's variables");
    entry->links = links;
    links[entry->link_count++] = (sm_cuda_link){own.address, home.address, own.size, is_constant};
    return SEAM_OK;
}

// A kernel uses the variables that its body names, or any if it calls a function.
static seam_status link_variables(const unit *first, const char *exact, sm_cuda_entry *entry)
{
    const char *ptx = entry->unit->ptx, *body = ptx;
    while ((body = strstr(body, ".entry")) && !mentions(body, body + strcspn(body, "("), exact))
        body++;
    const char *end = body ? strstr(body, "\n}\n") : NULL;
    bool uses_any = !end || mentions(body, end, "call");
    seam_status status = SEAM_OK;
    for (const char *line = ptx; *line && status == SEAM_OK;
         line += strcspn(line, "\n"), line += *line != '\0') {
        char *name;
        bool is_constant;
        status = declared_variable(line, &name, &is_constant);
        if (name && (uses_any || mentions(body, end, name)))
            status = add_link(first, name, is_constant, entry);
        free(name);
    }
    return status;
}

// Leaves the entry's unit NULL if no unit has it.
static seam_status search(const sm_cuda_module *module, const char *name, sm_cuda_entry *entry)
{
    const char *asked = name;
    for (const alias *each = module->aliases; each; each = each->next)
        if (strcmp(each->entry, name) == 0)
            name = each->lowered;
    for (const unit *each = module->units; each; each = each->next) {
        const char *exact;
        SM_TRY(resolve(each, name, get_function, (void *)&entry->function, &exact));
        if (!exact)
            continue;
        entry->unit = each;
        entry->mangled = exact == asked ? NULL : exact;
        return each->ptx ? link_variables(module->units, exact, entry) : SEAM_OK;
    }
    return SEAM_OK;
}

seam_status sm_cuda_find_variable(sm_cuda_module *module, const sm_cuda_entry *entry,
                                  const char *name, sm_cuda_range *out)
{
    sm_mutex_lock(&module->base.lock);
    const unit *first = module->units;
    sm_mutex_unlock(&module->base.lock);
    const char *exact;
    SM_TRY(resolve(first, name, get_variable, out, &exact));
    if (!exact)
        SM_TRY(resolve(entry->unit, name, get_variable, out, &exact));
    if (exact)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_NOT_FOUND,
                   "the kernel's code has no __constant__ or __device__ variable \"%s\". Give its "
                   "namespaces too. The compiler drops a static one that it does not need.",
                   name);
}

// ---- Loading -----------------------------------------------------------------------------------

static seam_status load_unit(sm_cuda_module *module, const seam_kernel_desc *desc,
                             sm_cuda_form form, const char *image, size_t size, const char *ptx)
{
    unit *made = calloc(1, sizeof *made);
    if (!made || !(made->names = sm_cuda_mangled_names(image, size)) ||
        (module->units && ptx && !(made->ptx = strdup(ptx)))) {
        free_unit(made);
        return sm_fail_memory("a kernel's code");
    }
    char log[4096] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(uintptr_t)(sizeof log - 1)};
    CUresult result =
        sm_cu.ModuleLoadDataEx(&made->handle, image, SM_COUNT(options), options, values);
    if (result != CUDA_SUCCESS) {
        free_unit(made);
        seam_status status = sm_cuda_failure(result, "load it");
        return sm_fail(status == SEAM_ERROR_DRIVER ? SEAM_ERROR_COMPILE : status,
                       "the %s of kernel \"%s\" is refused. %s%s%s", form_names[form], desc->entry,
                       seam_last_error(), log[0] ? "\n" : "", log);
    }
    unit **end = &module->units;
    while (*end)
        end = &(*end)->next;
    *end = made;
    module->has[form] = true;
    return SEAM_OK;
}

static seam_status load_cubin(sm_cuda_module *module, const seam_kernel_desc *desc)
{
    if (!sm_cubin_is_whole(desc->cubin, desc->cubin_size))
        return sm_fail(SEAM_ERROR_COMPILE,
                       "the %zu bytes given for kernel \"%s\" are not a whole cubin or fatbin. "
                       "Check cubin_size.",
                       desc->cubin_size, desc->entry);
    // The driver reads the headers in place, and an embedded array of bytes may lie anywhere.
    void *aligned = malloc(desc->cubin_size);
    if (!aligned)
        return sm_fail_memory("a cubin");
    memcpy(aligned, desc->cubin, desc->cubin_size);
    seam_status status = load_unit(module, desc, SM_CUDA_CUBIN, aligned, desc->cubin_size, NULL);
    free(aligned);
    return status;
}

// Takes over the compiler's name for the entry.
static seam_status add_alias(sm_cuda_module *module, const char *entry, char **lowered)
{
    size_t size = strlen(entry) + 1;
    alias *made = malloc(sizeof *made + size);
    if (!made)
        return sm_fail_memory("a kernel's name");
    *made = (alias){module->aliases, *lowered};
    memcpy(made->entry, entry, size);
    module->aliases = made;
    *lowered = NULL;
    return SEAM_OK;
}

// Every kernel waits for the first build. Those for further templates run side by side.
static seam_status load_source(const sm_cuda_device *device, sm_cuda_module *module,
                               const seam_kernel_desc *desc, sm_cuda_entry *entry)
{
    sm_cuda_target target = {device->attributes.major * 10 + device->attributes.minor, 0};
    SM_TRY(sm_cuda_status(sm_cu.DriverGetVersion(&target.driver_version), "tell its version"));
    bool is_further = module->has[SM_CUDA_SOURCE];
    if (is_further)
        sm_mutex_unlock(&module->base.lock);
    sm_cuda_compiled made;
    seam_status status = sm_cuda_compile(
        desc, sm_cuda_is_expression(desc->entry) ? desc->entry : NULL, target, &made);
    if (is_further)
        sm_mutex_lock(&module->base.lock);
    if (status == SEAM_OK && made.lowered)
        status = add_alias(module, desc->entry, &made.lowered);
    if (status == SEAM_OK)
        status = search(module, desc->entry, entry);
    if (status == SEAM_OK && !entry->unit) {
        bool is_ptx = !sm_cubin_is_whole((const unsigned char *)made.image, made.size);
        status = load_unit(module, desc, SM_CUDA_SOURCE, made.image, made.size,
                           is_ptx ? made.image : made.ptx);
    }
    sm_cuda_compiled_free(&made);
    return status;
}

static seam_status try_form(const sm_cuda_device *device, sm_cuda_module *module,
                            const seam_kernel_desc *desc, sm_cuda_form form, sm_cuda_entry *entry)
{
    if (form == SM_CUDA_CUBIN && !module->has[form])
        SM_TRY(load_cubin(module, desc));
    if (form == SM_CUDA_PTX && !module->has[form])
        SM_TRY(load_unit(module, desc, form, desc->ptx, strlen(desc->ptx), desc->ptx));
    if (form == SM_CUDA_SOURCE && (!module->has[form] || sm_cuda_is_expression(desc->entry)))
        SM_TRY(load_source(device, module, desc, entry));
    if (!entry->unit)
        SM_TRY(search(module, desc->entry, entry));
    if (entry->unit)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_COMPILE,
                   "the %s has no kernel \"%s\". Name a __global__ function with its namespaces "
                   "and template arguments%s.",
                   form_names[form], desc->entry,
                   form == SM_CUDA_SOURCE ? "" : ", or give its mangled name");
}

// A form that does not load, such as a cubin for another GPU, gives way to the next.
static seam_status try_forms(const sm_cuda_device *device, sm_cuda_module *module,
                             const seam_kernel_desc *desc, sm_cuda_entry *entry)
{
    const void *code[] = {desc->cubin, desc->ptx, desc->cuda};
    sm_failure first = {0};
    if (!desc->cubin && !desc->ptx && !desc->cuda)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "kernel \"%s\" has no code for CUDA. Set its cuda, ptx or cubin field.",
                       desc->entry);
    seam_status status = SEAM_ERROR_COMPILE;
    for (sm_cuda_form form = 0; form < SM_CUDA_FORM_COUNT; form++) {
        if (!code[form])
            continue;
        status = try_form(device, module, desc, form, entry);
        if (entry->unit || status == SEAM_ERROR_DEVICE_LOST || status == SEAM_ERROR_NO_MEMORY)
            return status;
        if (first.status != SEAM_OK)
            sm_error_set("%s\nBefore that, %s", seam_last_error(), first.message);
        sm_failure_keep(&first, status);
    }
    return status;
}

seam_status sm_cuda_find_entry(const sm_cuda_device *device, sm_cuda_module *module,
                               const seam_kernel_desc *desc, sm_cuda_entry *out)
{
    sm_mutex_lock(&module->base.lock);
    seam_status status = search(module, desc->entry, out);
    if (status == SEAM_OK && !out->unit)
        status = try_forms(device, module, desc, out);
    sm_mutex_unlock(&module->base.lock);
    return status;
}
