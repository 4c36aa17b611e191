// Interprets a grid, one thread at a time, each up to its next barrier. A slot's bits beyond the
// width of its last result mean nothing, so every read cuts or extends them.
#include "ptx.h"

#include <math.h>
#include <stdio.h>

#define SPACE_SHIFT 56
#define HOST_END (UINT64_C(1) << 52)
#define FINISHED SIZE_MAX
#define HOT static inline __attribute__((always_inline))

typedef struct machine {
    CUcontext context;
    CUfunction function;
    uint64_t *slots;          // the running thread's
    region spaces[PARAM + 1]; // but for GLOBAL
    region recent[8];         // of global memory
    size_t lookups;
    CUresult fault;
} machine;

static void *fault(machine *m, CUresult result, const char *what, uint64_t address)
{
    fprintf(stderr, "CUDA model fault: thread %u of group %u of %s: %s (%#llx)\n",
            (unsigned)m->slots[SLOT_TID], (unsigned)m->slots[SLOT_CTAID], m->function->name, what,
            (unsigned long long)address);
    m->fault = result;
    return NULL;
}

// ---- Arithmetic --------------------------------------------------------------------------------

HOT uint64_t extend(type t, uint64_t value)
{
    unsigned spare = 64u - t.bits;
    return t.kind == 's' ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

typedef union bits {
    uint64_t u64;
    uint32_t u32;
    double f64;
    float f32;
} bits;

static double to_real(type t, uint64_t value)
{
    return t.bits == 32 ? (bits){.u32 = (uint32_t)value}.f32 : (bits){.u64 = value}.f64;
}

static uint64_t from_real(type t, double value)
{
    return t.bits == 32 ? (bits){.f32 = (float)value}.u32 : (bits){.f64 = value}.u64;
}

#define COMPARE(mode, a, b)                                                    \
    ((a) < (b)   ? (mode) == MODE_lt || (mode) == MODE_le || (mode) == MODE_ne \
     : (a) > (b) ? (mode) == MODE_gt || (mode) == MODE_ge || (mode) == MODE_ne \
                 : (a) == (b) && ((mode) == MODE_eq || (mode) == MODE_le || (mode) == MODE_ge))

// A conversion to an integer saturates, and takes NaN to 0.
static uint64_t convert(const instruction *in, uint64_t value)
{
    type to = in->type, from = in->source;
    value = extend(from, value);
    if (from.kind != 'f' && to.kind != 'f')
        return extend(to, value);
    if (from.kind != 'f')
        return from_real(to, from.kind == 's' ? (double)(int64_t)value : (double)value);
    double x = to_real(from, value);
    if (to.kind == 'f')
        return from_real(to, to.bits == from.bits ? trunc(x) : x);
    unsigned magnitude = to.bits - (to.kind == 's');
    double end = ldexp(1, (int)magnitude);
    if (x >= end)
        return UINT64_MAX >> (64 - magnitude);
    return x > 0 ? (uint64_t)x : x < 0 && to.kind == 's' ? (uint64_t)(int64_t)fmax(x, -end) : 0;
}

// clang-format off
static uint64_t compute_real(const instruction *in, opcode op, uint64_t x, uint64_t y, uint64_t z)
{
    type t = in->type;
    double a = to_real(t, x), b = to_real(t, y), c = to_real(t, z);
    switch (op) {
    case OP_setp: return COMPARE(in->mode, a, b);
    case OP_add: return from_real(t, a + b);
    case OP_sub: return from_real(t, a - b);
    case OP_mul: return from_real(t, a * b);
    case OP_div: return from_real(t, a / b);
    case OP_neg: return from_real(t, -a);
    case OP_abs: return from_real(t, fabs(a));
    case OP_min: return from_real(t, fmin(a, b));
    case OP_max: return from_real(t, fmax(a, b));
    case OP_fma: return from_real(t, t.bits == 32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c));
    default: broken("a kernel applies an integer instruction to floats");
    }
}

static uint64_t field_mask(uint64_t length)
{
    return (length & 0xFF) < 64 ? (UINT64_C(1) << (length & 0xFF)) - 1 : UINT64_MAX;
}

HOT uint64_t compute(const instruction *in, opcode op, uint64_t x, uint64_t y, uint64_t z, uint64_t w)
{
    type t = in->type;
    if (t.kind == 'f')
        return compute_real(in, op, x, y, z);
    uint64_t a = extend(t, x), b = extend(t, y), flip = (uint64_t)(t.kind == 's') << 63;
    __extension__ typedef __int128 wide;
    switch (op) {
    case OP_setp: return COMPARE(in->mode, a ^ flip, b ^ flip);
    case OP_add: return a + b;
    case OP_sub: return a - b;
    case OP_mul: // its third operand is SLOT_ZERO
    case OP_mad: return z + (in->mode != MODE_hi ? a * b : (uint64_t)((flip ? (wide)(int64_t)a * (int64_t)b : (wide)a * b) >> t.bits));
    case OP_div: return !b ? UINT64_MAX : flip ? (uint64_t)((wide)(int64_t)a / (int64_t)b) : a / b;
    case OP_rem: return !b ? a : flip ? (uint64_t)((wide)(int64_t)a % (int64_t)b) : a % b;
    case OP_neg: return -a;
    case OP_abs: return a & flip ? -a : a;
    case OP_min: return (a ^ flip) < (b ^ flip) ? a : b;
    case OP_max: return (a ^ flip) > (b ^ flip) ? a : b;
    case OP_and: return a & b;
    case OP_or: return a | b;
    case OP_xor: return a ^ b;
    case OP_not: return ~a;
    case OP_shl: return (uint32_t)y < 64 ? a << (uint32_t)y : 0;
    case OP_shr: return (uint64_t)((flip ? (wide)(int64_t)a : (wide)a) >> ((uint32_t)y < 64 ? (uint32_t)y : 64));
    case OP_bfe: return z & 0xFF ? extend((type){t.kind, (unsigned char)z}, a >> (y & 63)) : 0;
    case OP_bfi: return (b & ~(field_mask(w) << (z & 63))) | (a & field_mask(w)) << (z & 63);
    default: broken("a kernel applies a float instruction to integers");
    }
}
// clang-format on

// ---- Memory ------------------------------------------------------------------------------------

// A coherent GPU reaches whatever the host does.
static const region *look_up(machine *m, uint64_t address)
{
    region found, *entry = &m->recent[m->lookups++ % COUNT(m->recent)];
    if (model.coherent && address < HOST_END) {
        *entry = (region){4096, HOST_END - 4096, (unsigned char *)4096, true, true};
        return entry;
    }
    pthread_mutex_lock(&model.lock);
    *entry = find_region(m->context, address, &found) ? found : (region){0};
    pthread_mutex_unlock(&model.lock);
    return entry;
}

HOT unsigned char *locate(machine *m, const instruction *in, uint64_t base, bool writes)
{
    uint64_t address = base + in->offset, size = in->vector * in->type.bits / 8;
    if (in->space != GLOBAL)
        address = (uint32_t)address | (uint64_t)in->space << SPACE_SHIFT;
    const region *in_use = &m->spaces[address >> SPACE_SHIFT & PARAM];
    if (in_use == &m->spaces[GLOBAL]) {
        const region *end = m->recent + COUNT(m->recent);
        for (in_use = m->recent; in_use < end && address - in_use->start >= in_use->size;)
            in_use++;
        in_use = in_use < end ? in_use : look_up(m, address);
    }
    uint64_t offset = address - in_use->start;
    if (offset >= in_use->size || size > in_use->size - offset || (writes && !in_use->writable))
        return fault(m, CUDA_ERROR_ILLEGAL_ADDRESS, writes ? "a stray store" : "a stray load",
                     address);
    if (address & (size - 1))
        return fault(m, CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned access", address);
    return in_use->bytes + offset;
}

HOT uint64_t load(type t, const void *at)
{
    return extend(t, t.bits == 32   ? *(const uint32_t *)at
                     : t.bits == 64 ? *(const uint64_t *)at
                     : t.bits == 8  ? *(const uint8_t *)at
                                    : *(const uint16_t *)at);
}

HOT void store(type t, void *at, uint64_t value)
{
    if (t.bits == 32)
        *(uint32_t *)at = (uint32_t)value;
    else
        memcpy(at, &value, t.bits / 8u);
}

// `at` has the handle, then a layer if the mode says so, then x, y and perhaps z.
static void use_texels(machine *m, const instruction *in)
{
    bool reads = in->op == OP_tex, layered = in->mode == MODE_a2d, solid = in->mode == MODE_3d;
    const unsigned *at = in->operands + (reads ? 4 : 0);
    pthread_mutex_lock(&model.lock);
    const texels *found =
        find_handle(reads ? TEXTURE : SURFACE, (void *)(uintptr_t)m->slots[at[0]]);
    texels view = found ? *found : (texels){0};
    pthread_mutex_unlock(&model.lock);
    if (!found || layered != ((view.shape.Flags & CUDA_ARRAY3D_LAYERED) != 0) ||
        (layered || solid) != (view.shape.Depth > 0)) {
        fault(m, CUDA_ERROR_ILLEGAL_ADDRESS, "no such texture or surface", m->slots[at[0]]);
        return;
    }
    bool floats = reads && in->source.kind == 'f';
    double place[3] = {0, 0, layered ? (int32_t)m->slots[at[1]] : 0};
    for (int axis = 0; axis < 2 + solid; axis++) {
        uint64_t value = m->slots[at[1 + layered + axis]];
        place[axis] = floats ? to_real(in->source, value) : (int32_t)value;
    }
    if (reads) {
        uint64_t channels[4];
        sample(&view, place, !floats, channels);
        for (unsigned i = 0; i < 4; i++)
            m->slots[in->operands[i]] = channels[i];
        return;
    }
    size_t size = in->type.bits / 8u, planes = view.shape.Depth ? view.shape.Depth : 1;
    if (fmin(place[0], fmin(place[1], place[2])) < 0 ||
        (size_t)place[0] + in->vector * size > view.pitch ||
        (size_t)place[1] >= view.shape.Height || (size_t)place[2] >= planes) {
        fault(m, CUDA_ERROR_ILLEGAL_ADDRESS, "a store outside a surface", m->slots[at[1]]);
        return;
    }
    unsigned char *texel = view.bytes + (size_t)place[0] +
                           ((size_t)place[2] * view.shape.Height + (size_t)place[1]) * view.pitch;
    for (unsigned i = 0; i < in->vector; i++)
        store(in->type, texel + i * size, m->slots[at[(layered || solid ? 5 : 3) + i]]);
}

static void run_atomic(machine *m, const instruction *in)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    uint64_t *r = m->slots;
    const unsigned *o = in->operands;
    unsigned char *at = locate(m, in, r[o[1]], true);
    if (!at)
        return;
    pthread_mutex_lock(&lock);
    uint64_t old = load(in->type, at);
    store(in->type, at, compute(in, in->atomic_op, old, r[o[2]], 0, 0));
    pthread_mutex_unlock(&lock);
    r[o[0]] = old;
}

// ---- Threads -----------------------------------------------------------------------------------

// Returns where the thread goes on after a barrier, or FINISHED.
static size_t run_thread(machine *m, size_t next)
{
    uint64_t *r = m->slots;
    const instruction *code = m->function->code, *end = code + m->function->code_count;
    for (const instruction *in = code + next; in < end; in++) {
        const unsigned *o = in->operands;
        unsigned char *at;
        if ((r[in->guard] & 1) == in->negated)
            continue;
        // clang-format off
        switch (in->op) {
#define INLINED(op) case op: r[o[0]] = compute(in, op, r[o[1]], r[o[2]], r[o[3]], r[o[4]]); break
        INLINED(OP_add); INLINED(OP_mul); INLINED(OP_mad); INLINED(OP_setp); INLINED(OP_and);
        default: r[o[0]] = compute(in, in->op, r[o[1]], r[o[2]], r[o[3]], r[o[4]]); break;
        case OP_mov: r[o[0]] = r[o[1]]; break;
        case OP_selp: r[o[0]] = r[o[3]] & 1 ? r[o[1]] : r[o[2]]; break;
        case OP_cvt: r[o[0]] = convert(in, r[o[1]]); break;
        case OP_cvta: r[o[0]] = r[o[1]] ^ (uint64_t)in->space << SPACE_SHIFT; break;
        case OP_bra: in = code + r[o[0]] - 1; break;
        case OP_bar: return (size_t)(in - code) + 1;
        case OP_trap: fault(m, CUDA_ERROR_LAUNCH_FAILED, "a trap", 0); return FINISHED;
        case OP_ret: return FINISHED;
        // clang-format on
        case OP_ld:
            REQUIRE(at = locate(m, in, r[o[in->vector]], false), FINISHED);
            for (unsigned i = 0; i < in->vector; i++)
                r[o[i]] = load(in->type, at + i * in->type.bits / 8);
            break;
        case OP_st:
            REQUIRE(at = locate(m, in, r[o[0]], true), FINISHED);
            for (unsigned i = 0; i < in->vector; i++)
                store(in->type, at + i * in->type.bits / 8, r[o[1 + i]]);
            break;
        case OP_atom:
        case OP_tex:
        case OP_sust:
            (in->op == OP_atom ? run_atomic : use_texels)(m, in);
            REQUIRE(!m->fault, FINISHED);
        }
    }
    return FINISHED;
}

// Counts through a box, x fastest. False on coming round to the start.
static bool advance(uint64_t at[3], const unsigned size[3])
{
    for (int i = 0; i < 3; i++) {
        if (++at[i] < size[i])
            return true;
        at[i] = 0;
    }
    return false;
}

static region new_space(space which, size_t size, unsigned char *bytes)
{
    return (region){(uint64_t)which << SPACE_SHIFT, size, bytes, which != PARAM, false};
}

// Threads need slots and local memory of their own only where a barrier interleaves them.
CUresult run_grid(const launch *grid, CUcontext context)
{
    CUfunction function = grid->function;
    size_t threads = grid->group[0] * grid->group[1] * grid->group[2];
    size_t kept = function->has_barrier ? threads : 1;
    size_t words = (function->slot_count + function->bytes[LOCAL] / 8 + 3) / 2 * 2;
    size_t shared_size = function->bytes[SHARED] + grid->dynamic_bytes, next[GROUP_THREADS];
    uint64_t *states = allocate(kept * words * sizeof *states), group[3] = {0};
    unsigned char *shared = allocate(shared_size);
    machine m = {context, function,
                 .spaces = {[SHARED] = new_space(SHARED, shared_size, shared),
                            [LOCAL] = new_space(LOCAL, function->bytes[LOCAL], NULL),
                            [PARAM] = new_space(PARAM, function->bytes[PARAM], grid->parameters)}};
    for (uint64_t *slots = states; slots < states + kept * words; slots += words) {
        memcpy(slots, function->slots, function->slot_count * sizeof *slots);
        for (int axis = 0; axis < 3; axis++) {
            slots[SLOT_NTID + axis] = grid->group[axis];
            slots[SLOT_NCTAID + axis] = grid->groups[axis];
        }
    }
    do {
        memset(shared, UNDEFINED_BYTE, shared_size);
        memset(next, 0, threads * sizeof *next);
        for (size_t running = threads; running > 0 && !m.fault;) {
            uint64_t thread[3] = {0};
            for (size_t i = 0; i < threads && !m.fault; i++, advance(thread, grid->group)) {
                if (next[i] == FINISHED)
                    continue;
                m.slots = states + (kept > 1 ? i : 0) * words;
                m.spaces[LOCAL].bytes = (unsigned char *)(m.slots + function->slot_count);
                for (int axis = 0; axis < 3; axis++) {
                    m.slots[SLOT_TID + axis] = thread[axis];
                    m.slots[SLOT_CTAID + axis] = group[axis];
                }
                next[i] = run_thread(&m, next[i]);
                running -= next[i] == FINISHED;
            }
        }
    } while (!m.fault && advance(group, grid->groups));
    free(shared);
    free(states);
    return m.fault;
}
