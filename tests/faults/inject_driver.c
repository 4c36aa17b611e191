// A copy of a back end's table whose slots may fail, as backend.h allows, and count their objects.
#include "backends/image.h"
#include "base/error.h"
#include "device/device.h"
#include "inject.h"

#include <stdlib.h>
#include <string.h>

#define UPLOAD_FENCE 1

typedef struct table {
    sm_backend altered;
    const sm_backend *genuine;
    sm_image_api images;
    sm_graph_api graphs;
} table;

static const sm_backend *genuine(const sm_driver *driver)
{
    return ((const table *)driver->api)->genuine;
}

static seam_status chance(const char *slot, seam_status refusal)
{
    fault_kind kind = fault_chance(true, slot);
    if (kind == FAULT_NONE)
        return SEAM_OK;
    return sm_fail(kind == FAULT_LOSS ? SEAM_ERROR_DEVICE_LOST : refusal, "%s failed on purpose.",
                   slot);
}

static seam_status memory_alloc(sm_driver *driver, sm_memory_kind kind, size_t size,
                                sm_memory **out)
{
    SM_TRY(chance(__func__, SEAM_ERROR_NO_MEMORY));
    SM_TRY(genuine(driver)->memory_alloc(driver, kind, size, out));
    live_add(*out, 0);
    return SEAM_OK;
}

static seam_status memory_import(sm_driver *driver, sm_memory_kind kind, void *data, size_t size,
                                 bool read_only, sm_memory **out)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    SM_TRY(genuine(driver)->memory_import(driver, kind, data, size, read_only, out));
    live_add(*out, 0);
    return SEAM_OK;
}

static void memory_free(sm_driver *driver, sm_memory *memory)
{
    live_remove(memory);
    genuine(driver)->memory_free(driver, memory);
}

static seam_status host_begin(sm_driver *driver, sm_memory *memory, seam_access access,
                              uint64_t deadline, unsigned char **data)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    return genuine(driver)->mapping->begin(driver, memory, access, deadline, data);
}

static seam_status host_end(sm_driver *driver, sm_memory *memory, seam_access access)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    return genuine(driver)->mapping->end(driver, memory, access);
}

static seam_status host_sync(sm_driver *driver, sm_place place, size_t size, seam_access access)
{
    return genuine(driver)->mapping->sync(driver, place, size, access);
}

static seam_status program_create(sm_driver *driver, sm_module *module,
                                  const seam_kernel_desc *desc, sm_program **out)
{
    SM_TRY(chance(__func__, SEAM_ERROR_NO_MEMORY));
    SM_TRY(genuine(driver)->program_create(driver, module, desc, out));
    live_add(*out, 0);
    return SEAM_OK;
}

static void program_free(sm_driver *driver, sm_program *program)
{
    live_remove(program);
    genuine(driver)->program_free(driver, program);
}

static seam_status launch(sm_driver *driver, const sm_launch *what)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    return genuine(driver)->launch(driver, what);
}

static seam_status copy(sm_driver *driver, sm_lane lane, sm_place to, sm_place from, size_t size)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    return genuine(driver)->copy(driver, lane, to, from, size);
}

static seam_status fill(sm_driver *driver, sm_place to, size_t size, uint32_t word)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    return genuine(driver)->fill(driver, to, size, word);
}

static seam_status signal(sm_driver *driver, sm_lane lane, sm_fence **out)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    SM_TRY(genuine(driver)->signal(driver, lane, out));
    live_add(*out, lane == SM_LANE_UP ? UPLOAD_FENCE : 0);
    return SEAM_OK;
}

static seam_status await(sm_driver *driver, sm_lane lane, sm_fence *fence)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    return genuine(driver)->await(driver, lane, fence);
}

// Failed work has stopped, so the real work is waited for first.
static seam_status fence_wait(sm_driver *driver, sm_fence *fence, uint64_t deadline)
{
    SM_TRY(genuine(driver)->fence_wait(driver, fence, deadline));
    return chance(live_tag(fence) == UPLOAD_FENCE ? "upload fence" : __func__,
                  SEAM_ERROR_DEVICE_LOST);
}

static void fence_free(sm_driver *driver, sm_fence *fence)
{
    live_remove(fence);
    genuine(driver)->fence_free(driver, fence);
}

static seam_status scope_begin(sm_driver *driver, const sm_operand *uses, size_t count,
                               void **native)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    return genuine(driver)->scopes->begin(driver, uses, count, native);
}

static seam_status scope_end(sm_driver *driver, void *native)
{
    SM_TRY(genuine(driver)->scopes->end(driver, native));
    return chance(__func__, SEAM_ERROR_DRIVER);
}

static seam_status graph_create(sm_driver *driver, const sm_launch *const *launches, size_t count,
                                sm_graph **out)
{
    SM_TRY(chance(__func__, SEAM_ERROR_NO_MEMORY));
    SM_TRY(genuine(driver)->graphs->create(driver, launches, count, out));
    live_add(*out, 0);
    return SEAM_OK;
}

static seam_status graph_launch(sm_driver *driver, sm_graph *graph)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    return genuine(driver)->graphs->launch(driver, graph);
}

static seam_status graph_update(sm_driver *driver, sm_graph *graph, size_t index,
                                const sm_launch *what)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    return genuine(driver)->graphs->update(driver, graph, index, what);
}

static void graph_free(sm_driver *driver, sm_graph *graph)
{
    live_remove(graph);
    genuine(driver)->graphs->free(driver, graph);
}

static seam_status image_create(sm_driver *driver, const seam_image_desc *desc, sm_place over,
                                size_t pitch, sm_image **out)
{
    SM_TRY(chance(__func__, SEAM_ERROR_NO_MEMORY));
    SM_TRY(genuine(driver)->images->create(driver, desc, over, pitch, out));
    live_add(*out, 0);
    return SEAM_OK;
}

static void image_free(sm_driver *driver, sm_image *image)
{
    live_remove(image);
    genuine(driver)->images->free(driver, image);
}

static seam_status image_copy(sm_driver *driver, const sm_texel_copy *what)
{
    SM_TRY(chance(__func__, SEAM_ERROR_DRIVER));
    return genuine(driver)->images->copy(driver, what);
}

static void alter(table *made, const sm_backend *api)
{
    *made = (table){.altered = *api, .genuine = api, .images = *api->images};
    made->altered.images = &made->images;
    made->images.create = image_create;
    made->images.free = image_free;
    made->images.copy = image_copy;
#define REPLACE(slot) made->altered.slot = api->slot ? (slot) : NULL
    REPLACE(memory_alloc);
    REPLACE(memory_import);
    REPLACE(memory_free);
    REPLACE(program_create);
    REPLACE(program_free);
    REPLACE(launch);
    REPLACE(copy);
    REPLACE(fill);
    REPLACE(signal);
    REPLACE(await);
    REPLACE(fence_wait);
    REPLACE(fence_free);
#undef REPLACE
    static const sm_mapping_api mapping = {host_begin, host_end, host_sync};
    static const sm_scope_api scopes = {scope_begin, scope_end};
    made->altered.mapping = api->mapping ? &mapping : NULL;
    made->altered.scopes = api->scopes ? &scopes : NULL;
    if (api->graphs) {
        made->graphs = (sm_graph_api){graph_create, graph_launch, graph_free,
                                      api->graphs->update ? graph_update : NULL};
        made->altered.graphs = &made->graphs;
    }
}

void fault_attach(seam_device *device)
{
    static table tables[8];
    size_t index = 0;
    while (strcmp(sm_backends[index]->name, seam_device_api(device)) != 0)
        index++;
    sm_driver *driver;
    if (sm_device_driver(device, sm_backends[index], __func__, &driver) != SEAM_OK)
        abort();
    if (!tables[index].genuine)
        alter(&tables[index], driver->api);
    driver->api = &tables[index].altered;
}
