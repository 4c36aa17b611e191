// The Vulkan back end's table.
#include "backends/vulkan/commands.h"
#include "backends/vulkan/driver.h"
#include "backends/vulkan/graph.h"
#include "backends/vulkan/image.h"
#include "backends/vulkan/instance.h"
#include "backends/vulkan/program.h"

static const sm_mapping_api mapping = {
    .begin = sm_vk_mapping_begin,
    .end = sm_vk_mapping_end,
    .sync = sm_vk_mapping_sync,
};

static const sm_graph_api graphs = {
    .create = sm_vk_graph_create,
    .launch = sm_vk_graph_launch,
    .free = sm_vk_graph_free,
};

static const sm_timer_api timers = {
    .begin = sm_vk_timer_begin,
    .end = sm_vk_timer_end,
    .finish = sm_vk_timer_finish,
};

static const sm_scope_api scopes = {
    .begin = sm_vk_scope_begin,
    .end = sm_vk_scope_end,
};

const sm_backend sm_vulkan_backend = {
    .name = "vulkan",
    .images = &sm_vk_images,
    .list = sm_vk_list,
    .open = sm_vk_open,
    .close = sm_vk_close,
    .memory_alloc = sm_vk_memory_alloc,
    .memory_import = sm_vk_memory_import,
    .memory_import_handle = sm_vk_memory_import_handle,
    .memory_free = sm_vk_memory_free,
    .memory_binding = sm_vk_memory_binding,
    .module_code = sm_vk_module_code,
    .module_size = sizeof(sm_vk_module),
    .module_clear = sm_vk_module_clear,
    .program_create = sm_vk_program_create,
    .program_free = sm_vk_program_free,
    .launch = sm_vk_launch,
    .launch_check = sm_vk_launch_check,
    .launch_describe = sm_vk_launch_describe,
    .launch_misfits = sm_vk_launch_misfits,
    .copy = sm_vk_copy,
    .fill = sm_vk_fill,
    .signal = sm_vk_signal,
    .await = sm_vk_await,
    .fence_wait = sm_vk_fence_wait,
    .fence_free = sm_vk_fence_free,
    .mapping = &mapping,
    .graphs = &graphs,
    .timers = &timers,
    .scopes = &scopes,
};
