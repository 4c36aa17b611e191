// CUDA graphs in which each kernel follows the one before it.
#include "backends/cuda/device.h"

#include "base/error.h"

#include <stdlib.h>

typedef struct cuda_graph {
    CUgraph source; // its nodes name those of `ready`
    CUgraphExec ready;
    CUgraphNode nodes[];
} cuda_graph;

// The context is current.
static CUresult build(cuda_graph *graph, const sm_launch *const *launches, size_t count)
{
    CUresult result = sm_cu.GraphCreate(&graph->source, 0);
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++) {
        sm_cuda_call call;
        sm_cuda_describe(launches[i], &call);
        result = sm_cu.GraphAddKernelNode(&graph->nodes[i], graph->source,
                                          i > 0 ? &graph->nodes[i - 1] : NULL, i > 0, &call.node);
    }
    if (result == CUDA_SUCCESS)
        result = sm_cu.GraphInstantiateWithFlags(&graph->ready, graph->source, 0);
    return result;
}

seam_status sm_cuda_graph_create(sm_driver *driver, const sm_launch *const *launches, size_t count,
                                 sm_graph **out)
{
    // It is the youngest of the graph functions.
    if (!sm_cu.GraphInstantiateWithFlags)
        return sm_fail(SEAM_ERROR_UNSUPPORTED, "graphs need a driver for CUDA 11.4 or later.");
    for (size_t i = 0; i < count; i++)
        if (!sm_cuda_is_one_call(launches[i]))
            return sm_fail(SEAM_ERROR_UNSUPPORTED, "a graph holds only kernels.");
    cuda_graph *graph = calloc(1, sizeof *graph + count * sizeof(CUgraphNode));
    if (!graph)
        return sm_fail_memory("a graph");
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter(sm_cuda_device_of(driver), &visit);
    if (result == CUDA_SUCCESS)
        result = build(graph, launches, count);
    sm_cuda_leave(&visit);
    if (result == CUDA_SUCCESS)
        *out = (sm_graph *)graph;
    else
        sm_cuda_graph_free(driver, (sm_graph *)graph);
    return sm_cuda_status(result, "make a graph");
}

seam_status sm_cuda_graph_launch(sm_driver *driver, sm_graph *graph)
{
    const sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter_lane(device, SM_LANE_WORK, &visit);
    if (result == CUDA_SUCCESS)
        result = sm_cu.GraphLaunch(((cuda_graph *)graph)->ready, device->streams[SM_LANE_WORK]);
    sm_cuda_leave(&visit);
    return sm_cuda_status(result, "launch a graph");
}

// The driver keeps a graph that is destroyed while it runs until it has finished.
void sm_cuda_graph_free(sm_driver *driver, sm_graph *graph)
{
    cuda_graph *own = (cuda_graph *)graph;
    sm_cuda_visit visit;
    if (sm_cuda_enter(sm_cuda_device_of(driver), &visit) == CUDA_SUCCESS) {
        if (own->ready)
            sm_cu.GraphExecDestroy(own->ready);
        if (own->source)
            sm_cu.GraphDestroy(own->source);
    }
    sm_cuda_leave(&visit);
    free(own);
}

// Launches of the graph that are queued already keep the old values.
seam_status sm_cuda_graph_update(sm_driver *driver, sm_graph *graph, size_t index,
                                 const sm_launch *launch)
{
    const cuda_graph *own = (cuda_graph *)graph;
    sm_cuda_call call;
    sm_cuda_describe(launch, &call);
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter(sm_cuda_device_of(driver), &visit);
    if (result == CUDA_SUCCESS)
        result = sm_cu.GraphExecKernelNodeSetParams(own->ready, own->nodes[index], &call.node);
    sm_cuda_leave(&visit);
    return sm_cuda_status(result, "change a graph's values");
}
