// The device, its contexts and their objects, and what every call checks first.
#include "cuda_model.h"
#include "model.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>

#define STACK_DEPTH 16

struct model model = {.lock = PTHREAD_MUTEX_INITIALIZER, .freed = PTHREAD_COND_INITIALIZER};
_Thread_local bool may_block_in_copies;

static bool started, forked;
static struct CUctx_st contexts[32]; // the first is the primary one
static unsigned primary_users;
static _Thread_local CUcontext stack[STACK_DEPTH];
static _Thread_local size_t depth;

static object *objects;
static size_t object_count;
static void *memory_tree, *handle_tree;

static struct {
    const char *prefix;
    unsigned skipped;
    CUresult result;
} failure;

static const char *const kind_names[] = {
    "device allocation", "host allocation", "registration",   "event",         "module", "graph",
    "executable graph",  "array",           "texture object", "surface object"};

void broken(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("CUDA model: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        broken("no memory for %zu bytes", size);
    return memory;
}

// ---- Calls -------------------------------------------------------------------------------------

CUcontext current_context(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult enter(const char *function, call_kind kind)
{
    REQUIRE(!forked, CUDA_ERROR_NOT_INITIALIZED);
    pthread_mutex_lock(&model.lock);
    REQUIRE(started, CUDA_ERROR_NOT_INITIALIZED);
    REQUIRE(!model.exiting, CUDA_ERROR_DEINITIALIZED);
    if (failure.prefix && strncmp(function, failure.prefix, strlen(failure.prefix)) == 0 &&
        failure.skipped-- == 0) {
        failure.prefix = NULL;
        return failure.result;
    }
    if (kind == PLAIN)
        return CUDA_SUCCESS;
    while (model.frees > 0)
        pthread_cond_wait(&model.freed, &model.lock);
    REQUIRE(current_context(), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(current_context()->alive, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    TRY(current_context()->error);
    return kind == UNSAFE ? check_captures() : CUDA_SUCCESS;
}

void leave(const CUresult *entered)
{
    (void)entered;
    if (!forked)
        pthread_mutex_unlock(&model.lock);
}

#define LOCKED(statement) \
    (pthread_mutex_lock(&model.lock), statement, pthread_mutex_unlock(&model.lock))

static void note_fork(void)
{
    forked = true;
}

static void shut_down(void)
{
    if (!forked)
        LOCKED(model.exiting = true);
}

static void start(void)
{
    const char *machine = getenv("CUDA_MODEL");
    model.coherent = machine && strcmp(machine, "coherent") == 0;
    if (machine && !model.coherent && strcmp(machine, "discrete") != 0)
        broken("CUDA_MODEL is \"%s\". Set it to discrete or coherent", machine);
    pthread_atfork(NULL, NULL, note_fork);
    atexit(shut_down);
    LOCKED(started = true);
}

CUresult cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    ENTER(PLAIN);
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

// The model has no table of results, so callers show them by number.
CUresult cuGetErrorName(CUresult result, const char **name)
{
    *name = result == CUDA_SUCCESS ? "CUDA_SUCCESS" : "CUDA_ERROR";
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text)
{
    *text = result == CUDA_SUCCESS ? "no error" : "the model refused";
    return CUDA_SUCCESS;
}

// ---- Objects -----------------------------------------------------------------------------------

// Ranges that overlap are equal.
static int compare(const void *left, const void *right)
{
    const object *a = left, *b = right;
    return a->start + a->size <= b->start ? -1 : b->start + b->size <= a->start;
}

static void **tree_of(object_kind kind)
{
    return kind <= REGISTRATION ? &memory_tree : &handle_tree;
}

void *create(object_kind kind, size_t struct_size, uint64_t start, uint64_t size)
{
    object *made = allocate(struct_size);
    *made = (object){kind, current_context(), size ? start : (uintptr_t)made, size ? size : 1,
                     .next = objects};
    object **node = tsearch(made, tree_of(kind), compare);
    if (!node || *node != made)
        broken("memory at %#llx was freed while it was registered", (unsigned long long)start);
    if (objects)
        objects->previous = made;
    objects = made;
    object_count++;
    return made;
}

void destroy(void *what)
{
    object *old = what;
    tdelete(old, tree_of(old->kind), compare);
    *(old->previous ? &old->previous->next : &objects) = old->next;
    if (old->next)
        old->next->previous = old->previous;
    object_count--;
    if (old->clear)
        old->clear(old);
    free(old);
}

object *find_memory(uint64_t start, uint64_t size)
{
    object **node = tfind(&(object){.start = start, .size = size}, &memory_tree, compare);
    return node ? *node : NULL;
}

void *find_handle(object_kind kind, const void *handle)
{
    object **node = tfind(&(object){.start = (uintptr_t)handle, .size = 1}, &handle_tree, compare);
    return node && (*node)->kind == kind ? *node : NULL;
}

void *use(object_kind kind, const void *handle)
{
    void *found = find_handle(kind, handle);
    if (!found)
        broken("%p is not a live %s", handle, kind_names[kind]);
    return found;
}

// ---- The device --------------------------------------------------------------------------------

// A call that only answers a question about the one device.
#define ANSWER(device, statement)                      \
    ENTER(PLAIN);                                      \
    REQUIRE((device) == 0, CUDA_ERROR_INVALID_DEVICE); \
    statement;                                         \
    return CUDA_SUCCESS

CUresult cuDeviceGetCount(int *count)
{
    ANSWER(0, *count = 1);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ANSWER(ordinal, *device = 0);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    const char *machine = model.coherent ? "coherent" : "discrete";
    ANSWER(device, snprintf(name, (size_t)size, "CUDA model (%s)", machine));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    ANSWER(device, *bytes = MEMORY_BYTES);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device)
{
#define A(name) [CU_DEVICE_ATTRIBUTE_##name]
    // No NVRTC has machine code for compute capability 9.9, so source arrives as PTX.
    // clang-format off
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        A(COMPUTE_CAPABILITY_MAJOR) = 9, A(COMPUTE_CAPABILITY_MINOR) = 9,
        A(INTEGRATED) = model.coherent, A(PAGEABLE_MEMORY_ACCESS) = model.coherent,
        A(PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) = model.coherent,
        A(CAN_MAP_HOST_MEMORY) = 1, A(UNIFIED_ADDRESSING) = 1,
        A(HOST_REGISTER_SUPPORTED) = 1, A(READ_ONLY_HOST_REGISTER_SUPPORTED) = 1,
        A(MAX_THREADS_PER_BLOCK) = GROUP_THREADS, A(MAX_SHARED_MEMORY_PER_BLOCK) = SHARED_BYTES,
        A(MAX_BLOCK_DIM_X) = 1024, A(MAX_BLOCK_DIM_Y) = 1024, A(MAX_BLOCK_DIM_Z) = 64,
        A(MAX_GRID_DIM_X) = INT32_MAX, A(MAX_GRID_DIM_Y) = 65535, A(MAX_GRID_DIM_Z) = 65535,
        A(TEXTURE_ALIGNMENT) = TEXTURE_ALIGNMENT, A(TEXTURE_PITCH_ALIGNMENT) = PITCH_ALIGNMENT,
        A(MAXIMUM_SURFACE2D_LAYERED_WIDTH) = 32768, A(MAXIMUM_SURFACE2D_LAYERED_HEIGHT) = 32768,
        A(MAXIMUM_SURFACE2D_LAYERED_LAYERS) = 2048, A(MAXIMUM_SURFACE3D_WIDTH) = 16384,
        A(MAXIMUM_SURFACE3D_HEIGHT) = 16384, A(MAXIMUM_SURFACE3D_DEPTH) = 2048,
        A(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = SHARED_BYTES_ON_REQUEST,
        A(WARP_SIZE) = 32, A(MULTIPROCESSOR_COUNT) = 1};
    // clang-format on
    VALID(which > 0 && which < CU_DEVICE_ATTRIBUTE_MAX);
    ANSWER(device, *value = values[which]);
}

// ---- Contexts ----------------------------------------------------------------------------------

static CUcontext open_context(CUcontext context)
{
    *context = (struct CUctx_st){.alive = true};
    context->legacy = open_stream(context, false);
    context->joined = open_stream(context, false);
    return context;
}

// CUDA frees what is left. In the primary context that is a leak, unless an error stuck: it would
// have stayed for as long as any other library held the context.
static void close_context(CUcontext context)
{
    bool must_be_empty = context == contexts && !context->error;
    context->alive = false;
    if (close_streams(context) > 0 && must_be_empty)
        broken("a stream leaked from the primary context");
    for (object *at = objects, *next; at; at = next) {
        next = at->next;
        if (at->context != context)
            continue;
        if (must_be_empty)
            broken("the primary context was released with a live %s", kind_names[at->kind]);
        destroy(at);
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ANSWER(device, *context = primary_users++ ? contexts : open_context(contexts));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    ENTER(PLAIN);
    REQUIRE(device == 0 && primary_users > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (primary_users == 1)
        drain(contexts);
    if (--primary_users == 0)
        close_context(contexts);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ANSWER(device, (*flags = 0, *active = contexts->alive));
}

static CUresult push(CUcontext context)
{
    REQUIRE(context && context->alive, CUDA_ERROR_INVALID_CONTEXT);
    if (depth == STACK_DEPTH)
        broken("this thread has pushed %zu contexts without a pop", depth);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device)
{
    ENTER(PLAIN);
    VALID(flags == 0 && device == 0);
    for (size_t i = 1; i < COUNT(contexts); i++)
        if (!contexts[i].alive)
            return push(*out = open_context(&contexts[i]));
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuCtxDestroy(CUcontext context)
{
    ENTER(PLAIN);
    REQUIRE(context && context->alive && context != contexts, CUDA_ERROR_INVALID_CONTEXT);
    drain(context);
    close_context(context);
    depth -= current_context() == context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    ENTER(PLAIN);
    return push(context);
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    ENTER(PLAIN);
    REQUIRE(depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    *context = stack[--depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    ANSWER(0, *context = current_context());
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER(IN_CONTEXT);
    *device = 0;
    return CUDA_SUCCESS;
}

// ---- Controls ----------------------------------------------------------------------------------

static size_t live_objects(void)
{
    size_t count;
    LOCKED(count = object_count + live_streams());
    return count;
}

static size_t hidden_waits(void)
{
    size_t count;
    LOCKED(count = model.hidden_waits);
    return count;
}

static void hold(bool held)
{
    LOCKED(hold_streams(held));
}

static bool fail_call(const char *prefix, unsigned skipped, int result)
{
    pthread_mutex_lock(&model.lock);
    bool pending = failure.prefix;
    failure = (__typeof__(failure)){prefix, skipped, (CUresult)result};
    pthread_mutex_unlock(&model.lock);
    return pending;
}

static void allow_blocking_copies(bool allowed)
{
    may_block_in_copies = allowed;
}

const cuda_model_controls *cuda_model(void)
{
    static const cuda_model_controls controls = {live_objects, hidden_waits, hold, fail_call,
                                                 allow_blocking_copies};
    return &controls;
}
