// Parses the PTX that nvcc and NVRTC make of simple kernels.
#include "ptx.h"

#include <ctype.h>
#include <search.h>
#include <setjmp.h>
#include <stdio.h>

#define NO_LABEL UINT64_MAX

typedef struct parser {
    const char *at;
    char token[256];
    jmp_buf refusal;
    char *log;
    size_t log_size;
    contents *module;
    CUfunction kernel;
    void *names; // a tree of the kernel's symbols
    size_t open_labels;
    char dynamic_name[256]; // of the module's `extern __shared__` array
} parser;

typedef struct symbol {
    char name[256]; // first, so that strcmp orders symbols
    unsigned slot;
} symbol;

static void expect(parser *p, bool condition, const char *wanted)
{
    if (condition)
        return;
    snprintf(p->log, p->log_size, "CUDA model: \"%s\" is not %s that the model knows", p->token,
             wanted);
    longjmp(p->refusal, 1);
}

// ---- Tokens ------------------------------------------------------------------------------------

static bool in_word(char c)
{
    return c && (isalnum((unsigned char)c) || strchr("_$%.", c));
}

static void advance(parser *p)
{
    for (p->at += strspn(p->at, " \t\r\n"); strncmp(p->at, "//", 2) == 0;
         p->at += strspn(p->at, " \t\r\n"))
        p->at += strcspn(p->at, "\n");
    size_t length = *p->at != 0;
    while ((in_word(*p->at) || *p->at == '-') && in_word(p->at[length]))
        length++;
    snprintf(p->token, sizeof p->token, "%.*s", (int)length, p->at);
    p->at += length;
}

static bool take(parser *p, const char *token)
{
    bool found = strcmp(p->token, token) == 0;
    if (found)
        advance(p);
    return found;
}

static void need(parser *p, const char *token)
{
    expect(p, take(p, token), "syntax");
}

// A float is written as 0f or 0d and its bits.
static uint64_t number(parser *p)
{
    bool is_float = p->token[0] == '0' && p->token[1] && strchr("fFdD", p->token[1]);
    char *end;
    uint64_t value = strtoull(p->token + 2 * is_float, &end, is_float ? 16 : 0);
    expect(p, end > p->token && (!*end || *end == 'U'), "a number");
    advance(p);
    return value;
}

// Its place in a list whose words each have a space on both sides, or -1.
static int position(const char *list, const char *word)
{
    char spaced[260];
    snprintf(spaced, sizeof spaced, " %s ", word);
    const char *found = strstr(list, spaced);
    int index = found ? 0 : -1;
    for (; found && list < found; list++)
        index += *list == ' ';
    return index;
}

#define WORD(name) #name " "
static const char opcodes[] = " " OPCODES(WORD), modes[] = " " MODES(WORD);
static const char spaces[] = " global shared local param ";

static bool read_type(const char *word, type *out)
{
    if (strcmp(word, "pred") == 0)
        *out = (type){'b', 1};
    else if (position(" b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64 ", word) >= 0)
        *out = (type){word[0], (unsigned char)strtoul(word + 1, NULL, 10)};
    else
        return false;
    return true;
}

// ---- Symbols -----------------------------------------------------------------------------------

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

// Makes room for one more element, by doubling.
static void *grow(void *array, size_t count, size_t size)
{
    array = count & (count - 1) ? array : reallocarray(array, count ? 2 * count : 1, size);
    if (!array)
        broken("no memory for a kernel");
    return array;
}

static unsigned new_slot(parser *p, uint64_t value)
{
    CUfunction kernel = p->kernel;
    kernel->slots = grow(kernel->slots, kernel->slot_count, sizeof value);
    kernel->slots[kernel->slot_count] = value;
    return (unsigned)kernel->slot_count++;
}

static unsigned declare(parser *p, const char *name, uint64_t value)
{
    symbol *made = allocate(sizeof *made);
    snprintf(made->name, sizeof made->name, "%s", name);
    symbol *entered = *(symbol **)tsearch(made, &p->names, compare_names);
    if (entered != made)
        free(made);
    return entered->slot = new_slot(p, value);
}

// An unknown name that is no register must turn out to be a label.
static unsigned find_slot(parser *p, const char *name)
{
    symbol **found = tfind(name, &p->names, compare_names);
    if (found)
        return (*found)->slot;
    expect(p, name[0] != '%' && in_word(name[0]), "a register");
    p->open_labels++;
    return declare(p, name, NO_LABEL);
}

static void parse_registers(parser *p)
{
    advance(p);
    do {
        char stem[256], name[280];
        memcpy(stem, p->token, sizeof stem);
        advance(p);
        declare(p, stem, 0xCDCDCDCDCDCDCDCD);
        if (!take(p, "<"))
            continue;
        for (uint64_t i = number(p); i-- > 0; declare(p, name, 0xCDCDCDCDCDCDCDCD))
            snprintf(name, sizeof name, "%s%u", stem, (unsigned)i);
        need(p, ">");
    } while (take(p, ","));
}

// Returns its size. It is the last thing in its state space.
static size_t parse_variable(parser *p, space where)
{
    size_t alignment = take(p, ".align") ? number(p) : 0, *used = &p->kernel->bytes[where];
    type element = {0};
    expect(p, read_type(p->token + 1, &element) && element.bits >= 8, "a type");
    size_t size = element.bits / 8u;
    alignment = alignment ? alignment : size;
    for (advance(p); p->token[0] == '.';) { // what a pointer points to
        if (take(p, ".align"))
            number(p);
        else
            advance(p);
    }
    *used = (*used + alignment - 1) / alignment * alignment;
    declare(p, p->token, *used);
    advance(p);
    if (take(p, "[")) {
        size *= number(p);
        need(p, "]");
    }
    *used += size;
    return size;
}

// ---- Kernels -----------------------------------------------------------------------------------

static void parse_opcode(parser *p, instruction *in)
{
    char text[256], *rest;
    memcpy(text, p->token, sizeof text);
    const char *word = strtok_r(text, ".", &rest);
    int found = word ? position(opcodes, word) : -1;
    expect(p, found >= 0, "an instruction");
    in->op = (opcode)found;
    while ((word = strtok_r(NULL, ".", &rest))) {
        if (read_type(word, &in->source))
            in->type = in->type.kind ? in->type : in->source;
        else if ((found = position(modes, word)) >= 0)
            in->mode = (mode)(found + 1);
        else if ((found = position(spaces, word)) >= 0)
            in->space = (space)found;
        else if (in->op == OP_atom && (found = position(opcodes, word)) >= 0)
            in->atomic_op = (opcode)found;
        else if (position(" v2 v4 ", word) >= 0)
            in->vector = (unsigned)(word[1] - '0');
        else // these change nothing here, or name what the interpreter does anyway
            expect(p, position(" lo rn rzi uni sync nc volatile 2d level b trap const ", word) >= 0,
                   "an instruction");
    }
    advance(p);
}

// Vectors and addresses are flattened into the list of operands.
static void parse_instruction(parser *p)
{
    instruction in = {.guard = SLOT_TRUE, .vector = 1};
    if (take(p, "@")) {
        in.negated = take(p, "!");
        in.guard = find_slot(p, p->token);
        advance(p);
    }
    parse_opcode(p, &in);
    for (size_t count = 0; strcmp(p->token, ";") != 0;) {
        expect(p, count < COUNT(in.operands) && (in.op >= OP_ld || p->token[0] != '{'), "syntax");
        if (take(p, "+")) {
            in.offset = number(p);
        } else if (isdigit((unsigned char)p->token[0]) || p->token[0] == '-') {
            in.operands[count++] = new_slot(p, number(p));
        } else {
            if (!p->token[0] || !strchr("{}[],", p->token[0]))
                in.operands[count++] = find_slot(p, p->token);
            advance(p);
        }
    }
    CUfunction kernel = p->kernel;
    kernel->has_barrier |= in.op == OP_bar;
    kernel->code = grow(kernel->code, kernel->code_count, sizeof in);
    kernel->code[kernel->code_count++] = in;
}

static void parse_statement(parser *p)
{
    if (*p->at == ':') {
        unsigned label = find_slot(p, p->token);
        expect(p, p->kernel->slots[label] == NO_LABEL, "a new label");
        p->kernel->slots[label] = p->kernel->code_count;
        p->open_labels--;
        advance(p);
        advance(p);
        return;
    }
    if (take(p, ".reg"))
        parse_registers(p);
    else if (take(p, ".shared"))
        parse_variable(p, SHARED);
    else if (take(p, ".local"))
        parse_variable(p, LOCAL);
    else if (take(p, ".pragma"))
        (void)(p->at += strcspn(p->at, ";"), advance(p));
    else
        parse_instruction(p);
    need(p, ";");
}

static void parse_heading(parser *p, CUfunction kernel)
{
    snprintf(kernel->name, sizeof kernel->name, "%s", p->token);
    advance(p);
    need(p, "(");
    for (size_t i = 0; take(p, ".param"); take(p, ","), kernel->parameter_count = ++i) {
        expect(p, i < COUNT(kernel->parameter_sizes), "within the number of parameters");
        kernel->parameter_sizes[i] = parse_variable(p, PARAM);
        kernel->parameter_offsets[i] = kernel->bytes[PARAM] - kernel->parameter_sizes[i];
    }
    expect(p, kernel->bytes[PARAM] <= PARAMETER_BYTES, "within the size of parameters");
    need(p, ")");
    kernel->max_threads = GROUP_THREADS;
    if (take(p, ".maxntid"))
        for (kernel->max_threads = (unsigned)number(p); take(p, ",");)
            kernel->max_threads *= (unsigned)number(p);
    take(p, ".explicitcluster");
    for (int axis = 0; axis < 3 && take(p, axis ? "," : ".reqnctapercluster"); axis++)
        kernel->cluster[axis] = (unsigned)number(p);
}

static void parse_kernel(parser *p, CUfunction kernel)
{
    static const char *const positions[] = {"%tid", "%ntid", "%ctaid", "%nctaid"};
    p->kernel = kernel;
    tdestroy(p->names, free);
    p->names = NULL;
    new_slot(p, 0);
    new_slot(p, 1);
    for (unsigned i = 0; i < SLOT_END - SLOT_TID; i++) {
        char name[16];
        snprintf(name, sizeof name, "%s.%c", positions[i / 3], "xyz"[i % 3]);
        declare(p, name, 0);
    }
    for (const variable *each = p->module->variables; each; each = each->next)
        declare(p, each->name, each->memory->start);
    unsigned dynamic = declare(p, p->dynamic_name, 0);
    parse_heading(p, kernel);
    need(p, "{");
    for (unsigned depth = 1; depth > 0;) {
        if (take(p, "{"))
            depth++;
        else if (take(p, "}"))
            depth--;
        else
            parse_statement(p);
    }
    expect(p, p->open_labels == 0, "after a kernel whose every name is one");
    if (p->dynamic_name[0])
        kernel->slots[dynamic] = kernel->bytes[SHARED] = (kernel->bytes[SHARED] + 15) / 16 * 16;
    expect(p, kernel->bytes[SHARED] <= SHARED_BYTES, "after a size of shared memory");
    kernel->max_dynamic_bytes = SHARED_BYTES - kernel->bytes[SHARED];
}

static void parse_module_variable(parser *p)
{
    if (take(p, ".align"))
        number(p);
    type element = {0};
    expect(p, read_type(p->token + 1, &element) && element.bits >= 8, "a type");
    advance(p);
    char name[sizeof p->token];
    memcpy(name, p->token, sizeof name);
    advance(p);
    size_t size = element.bits / 8u, count = take(p, "[") ? number(p) : 1;
    take(p, "]");
    variable *made = allocate(sizeof *made);
    memcpy(made->name, name, sizeof name);
    unsigned char *bytes;
    pthread_mutex_lock(&model.lock);
    made->memory = new_variable(count * size, &bytes);
    pthread_mutex_unlock(&model.lock);
    made->next = p->module->variables;
    p->module->variables = made;
    for (size_t i = 0; i < count && take(p, i ? "," : "="); i++) {
        take(p, "{");
        uint64_t value = number(p);
        memcpy(bytes + i * size, &value, size);
    }
    take(p, "}");
    need(p, ";");
}

static void parse_module(parser *p)
{
    CUfunction *kernels = &p->module->kernels;
    advance(p);
    expect(p, strcmp(p->token, ".version") == 0, "a start of PTX");
    while (p->token[0]) {
        if (take(p, ".version") || take(p, ".target") || take(p, ".address_size")) {
            advance(p);
        } else if (take(p, ".extern")) {
            for (need(p, ".shared"); p->token[0] && p->token[0] != '['; advance(p))
                memcpy(p->dynamic_name, p->token, sizeof p->token);
            need(p, "["), need(p, "]"), need(p, ";");
        } else if (take(p, ".visible") || take(p, ".weak")) {
            continue;
        } else if (take(p, ".global") || take(p, ".const")) {
            parse_module_variable(p);
        } else {
            expect(p, take(p, ".entry"), "a declaration");
            CUfunction kernel = allocate(sizeof *kernel);
            kernel->next = *kernels;
            parse_kernel(p, *kernels = kernel);
        }
    }
}

bool parse_ptx(const char *text, contents *out, char *log, size_t log_size)
{
    parser *volatile p = allocate(sizeof *p);
    *p = (parser){.at = text, .module = out, .log = log, .log_size = log_size};
    volatile bool parsed = false;
    if (setjmp(p->refusal) == 0) {
        parse_module(p);
        parsed = true;
    }
    tdestroy(p->names, free);
    free(p);
    return parsed;
}

void free_contents(contents *old)
{
    for (variable *each = old->variables, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    for (CUfunction kernels = old->kernels, next; kernels; kernels = next) {
        next = kernels->next;
        free(kernels->code);
        free(kernels->slots);
        free(kernels);
    }
}
