// Modules, launches and graphs.
#include "ptx.h"

#include <time.h>

#undef cuGraphAddKernelNode
#undef cuGraphExecKernelNodeSetParams

#define REQUIRED_CLUSTER_WIDTH 11u // not in every cuda.h

struct CUmod_st {
    object base;
    contents code;
};

// A graph or an executable one. A node's handle is its index plus 1.
struct CUgraph_st {
    object base;
    struct kernel_command **nodes;
    size_t count;
};

typedef struct kernel_command {
    command base;
    launch grid;
    CUmodule module; // to check that the function still exists
    _Alignas(16) unsigned char parameters[];
} kernel_command;

static void clear_module(object *base)
{
    free_contents(&((CUmodule)base)->code);
}

static void destroy_variables(const contents *code)
{
    for (const variable *each = code->variables; each; each = each->next)
        destroy(each->memory);
}

CUresult cuModuleLoadDataEx(CUmodule *out, const void *image, unsigned count, CUjit_option *options,
                            void **values)
{
    ENTER(UNSAFE);
    REQUIRE(strncmp(image, "\177ELF", 4) != 0 && strncmp(image, "\x50\xED\x55\xBA", 4) != 0,
            CUDA_ERROR_NO_BINARY_FOR_GPU);
    char *log = NULL;
    size_t log_size = 0;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            log = values[i];
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            log_size = (uintptr_t)values[i];
    }
    // Compiling takes time, in which other threads go on.
    contents code = {0};
    pthread_mutex_unlock(&model.lock);
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    bool parsed = parse_ptx(image, &code, log, log ? log_size : 0);
    pthread_mutex_lock(&model.lock);
    if (!parsed) {
        destroy_variables(&code);
        free_contents(&code);
        return CUDA_ERROR_INVALID_PTX;
    }
    CUmodule module = create(MODULE, sizeof *module, 0, 0);
    module->base.clear = clear_module;
    module->code = code;
    *out = module;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module)
{
    ENTER(UNSAFE);
    drain(current_context());
    destroy_variables(&((CUmodule)use(MODULE, module))->code);
    destroy(module);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    ENTER(IN_CONTEXT);
    const variable *found = ((CUmodule)use(MODULE, module))->code.variables;
    while (found && strcmp(found->name, name) != 0)
        found = found->next;
    REQUIRE(found, CUDA_ERROR_NOT_FOUND);
    *address = found->memory->start;
    *size = found->memory->size;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *out, CUmodule module, const char *name)
{
    ENTER(IN_CONTEXT);
    use(MODULE, module);
    CUfunction kernel = module->code.kernels;
    while (kernel && strcmp(kernel->name, name) != 0)
        kernel = kernel->next;
    REQUIRE(kernel, CUDA_ERROR_NOT_FOUND);
    kernel->module = module;
    *out = kernel;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function)
{
    ENTER(IN_CONTEXT);
    unsigned axis = which - REQUIRED_CLUSTER_WIDTH;
    bool threads = which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
    VALID(threads || axis < 3 || which == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    *value = (int)(threads    ? function->max_threads
                   : axis < 3 ? function->cluster[axis]
                              : function->bytes[SHARED]);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value)
{
    ENTER(IN_CONTEXT);
    VALID(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
          function->bytes[SHARED] + (size_t)value <= SHARED_BYTES_ON_REQUEST);
    function->max_dynamic_bytes = (size_t)value;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    ENTER(IN_CONTEXT);
    VALID(index < function->parameter_count);
    *offset = function->parameter_offsets[index];
    *size = function->parameter_sizes[index];
    return CUDA_SUCCESS;
}

// ---- Launches ----------------------------------------------------------------------------------

static CUresult run_kernel(command *work, CUcontext context)
{
    kernel_command *own = (kernel_command *)work;
    own->grid.parameters = own->parameters;
    return run_grid(&own->grid, context);
}

// Checks a launch, and reads as many bytes of each parameter as the kernel declares.
static CUresult prepare(const CUDA_KERNEL_NODE_PARAMS *call, kernel_command **out)
{
    CUfunction function = call->func;
    launch grid = {function,
                   {call->gridDimX, call->gridDimY, call->gridDimZ},
                   {call->blockDimX, call->blockDimY, call->blockDimZ},
                   call->sharedMemBytes,
                   NULL};
    REQUIRE(((object *)use(MODULE, function->module))->context == current_context(),
            CUDA_ERROR_INVALID_HANDLE);
    uint64_t threads = (uint64_t)grid.group[0] * grid.group[1] * grid.group[2];
    VALID(threads > 0 && threads <= function->max_threads && grid.group[2] <= 64);
    VALID(grid.groups[0] - 1 < INT32_MAX && grid.groups[1] - 1 < 65535 &&
          grid.groups[2] - 1 < 65535);
    for (int axis = 0; axis < 3; axis++)
        VALID(!function->cluster[axis] || grid.groups[axis] % function->cluster[axis] == 0);
    VALID(grid.dynamic_bytes <= function->max_dynamic_bytes);
    VALID(!call->extra && (call->kernelParams || function->parameter_count == 0));
    *out = allocate(sizeof **out + function->bytes[PARAM]);
    **out = (kernel_command){{.run = run_kernel}, grid, function->module};
    for (size_t i = 0; i < function->parameter_count; i++)
        memcpy((*out)->parameters + function->parameter_offsets[i], call->kernelParams[i],
               function->parameter_sizes[i]);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned width,
                        unsigned height, unsigned depth, unsigned shared_bytes, CUstream stream,
                        void **parameters, void **extra)
{
    ENTER(IN_CONTEXT);
    CUDA_KERNEL_NODE_PARAMS call = {
        .func = function, x, y, z, width, height, depth, shared_bytes, parameters, extra};
    kernel_command *work;
    TRY(prepare(&call, &work));
    return enqueue(stream, work, false);
}

// ---- Graphs ------------------------------------------------------------------------------------

static kernel_command *duplicate(const kernel_command *node)
{
    use(MODULE, node->module);
    size_t size = sizeof *node + node->grid.function->bytes[PARAM];
    return memcpy(allocate(size), node, size);
}

static void add_node(CUgraph graph, kernel_command *node)
{
    graph->nodes = reallocarray(graph->nodes, graph->count + 1, sizeof(void *));
    if (!graph->nodes)
        broken("no memory for a graph");
    graph->nodes[graph->count++] = node;
}

static void clear_graph(object *base)
{
    CUgraph graph = (CUgraph)base;
    for (size_t i = 0; i < graph->count; i++)
        free(graph->nodes[i]);
    free(graph->nodes);
}

CUgraph new_graph(object_kind kind)
{
    CUgraph graph = create(kind, sizeof *graph, 0, 0);
    graph->base.clear = clear_graph;
    return graph;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    ENTER(IN_CONTEXT);
    VALID(flags == 0);
    *graph = new_graph(GRAPH);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *call)
{
    ENTER(IN_CONTEXT);
    use(GRAPH, graph);
    if (graph->count > 0 && (count != 1 || (uintptr_t)*after != graph->count))
        broken("a graph's kernel does not follow the one before it, so they may run at once");
    kernel_command *node;
    TRY(prepare(call, &node));
    add_node(graph, node);
    *out = (CUgraphNode)graph->count;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph graph, unsigned long long flags)
{
    ENTER(IN_CONTEXT);
    use(GRAPH, graph);
    VALID(flags == 0);
    CUgraph ready = new_graph(READY_GRAPH);
    for (size_t i = 0; i < graph->count; i++)
        add_node(ready, duplicate(graph->nodes[i]));
    *out = (CUgraphExec)ready;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec handle, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *call)
{
    ENTER(IN_CONTEXT);
    CUgraph ready = use(READY_GRAPH, handle);
    size_t index = (uintptr_t)node - 1;
    VALID(index < ready->count);
    kernel_command *changed;
    TRY(prepare(call, &changed));
    free(ready->nodes[index]);
    ready->nodes[index] = changed;
    return CUDA_SUCCESS;
}

// A graph takes one place in the stream's queue.
CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream)
{
    ENTER(IN_CONTEXT);
    CUgraph ready = use(READY_GRAPH, handle);
    command *first = NULL;
    for (size_t i = ready->count; i-- > 0;) {
        command *work = &duplicate(ready->nodes[i])->base;
        work->then = first;
        first = work;
    }
    return first ? enqueue(stream, first, false) : CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER(IN_CONTEXT);
    destroy(use(GRAPH, graph));
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec ready)
{
    ENTER(IN_CONTEXT);
    destroy(use(READY_GRAPH, ready));
    return CUDA_SUCCESS;
}
