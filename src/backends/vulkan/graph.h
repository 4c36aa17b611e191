// A graph is a command buffer that is recorded once and submitted many times.
#ifndef SM_BACKENDS_VULKAN_GRAPH_H
#define SM_BACKENDS_VULKAN_GRAPH_H

#include "backends/backend.h"

seam_status sm_vk_graph_create(sm_driver *base, const sm_launch *const *launches, size_t count,
                               sm_graph **out);
seam_status sm_vk_graph_launch(sm_driver *base, sm_graph *graph);
void sm_vk_graph_free(sm_driver *base, sm_graph *graph);

#endif
