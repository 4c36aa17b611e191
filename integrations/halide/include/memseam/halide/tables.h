// Part of memseam/halide.h: a Buffer that is compiled into a pipeline has room for one device copy,
// which Halide makes once and then uses on any context. So each device keeps a copy of its own,
// which takes that place for the length of a call.
#ifndef MEMSEAM_HALIDE_TABLES_H
#define MEMSEAM_HALIDE_TABLES_H

#include <memseam/halide/gpus.h>

#include <stdlib.h>

typedef struct sm_hl_table {
    struct halide_buffer_t *compiled;
    struct halide_buffer_t other; // the device's copy; while that is in place, what it displaced
    bool is_in_place;
    struct sm_hl_table *next;
} sm_hl_table;

// Those of the device whose pipeline is running.
static sm_hl_table **sm_hl_tables;

static void sm_hl_swap_table(sm_hl_table *table)
{
    struct halide_buffer_t displaced = *table->compiled;
    table->compiled->device = table->other.device;
    table->compiled->device_interface = table->other.device_interface;
    table->compiled->flags = table->other.flags;
    table->other = displaced;
    table->is_in_place = !table->is_in_place;
}

static void sm_hl_put_tables_back(void)
{
    for (sm_hl_table *table = *sm_hl_tables; table; table = table->next)
        if (table->is_in_place)
            sm_hl_swap_table(table);
    sm_hl_tables = NULL;
}

// Their device's context must be lent.
static void sm_hl_free_tables(sm_hl_table **list)
{
    for (sm_hl_table *table; (table = *list); free(table)) {
        halide_device_free(NULL, &table->other);
        *list = table->next;
    }
}

#ifdef SM_HL_HAS_GPU
#ifdef __cplusplus
extern "C" {
#endif

// <dlfcn.h> has it only under _GNU_SOURCE. It fills in four pointers.
int sm_hl_dladdr(const void *address, void **info) SM_HL_SYMBOL("dladdr");

// What Halide's own halide_copy_to_device consists of.
extern struct halide_mutex
    sm_hl_copy_mutex SM_HL_SYMBOL("_ZN6Halide7Runtime8Internal17device_copy_mutexE");
int sm_hl_copy_locked(void *user, struct halide_buffer_t *buffer,
                      const struct halide_device_interface_t *api)
    SM_HL_SYMBOL("copy_to_device_already_locked");

// A pipeline's other buffers are on the stack or the heap, and not in a loaded object.
static int sm_hl_place_table(void *user, struct halide_buffer_t *buffer)
{
    sm_hl_table *table = *sm_hl_tables;
    while (table && table->compiled != buffer)
        table = table->next;
    void *info[4];
    if (!table && !sm_hl_dladdr(buffer, info))
        return 0;
    if (!table) {
        if (!(table = (sm_hl_table *)calloc(1, sizeof *table)))
            return halide_error_out_of_memory(user);
        table->compiled = buffer;
        table->other.flags = halide_buffer_flag_host_dirty;
        table->next = *sm_hl_tables;
        *sm_hl_tables = table;
    }
    if (!table->is_in_place)
        sm_hl_swap_table(table);
    return 0;
}

// A pipeline calls this for each buffer, before each stage that uses it on the GPU.
int halide_copy_to_device(void *user_context, struct halide_buffer_t *buf,
                          const struct halide_device_interface_t *device_interface)
{
    halide_mutex_lock(&sm_hl_copy_mutex);
    bool may_be_table = sm_hl_is_ours && sm_hl_tables && buf && buf->host;
    int error = may_be_table ? sm_hl_place_table(user_context, buf) : 0;
    if (!error)
        error = sm_hl_copy_locked(user_context, buf, device_interface);
    halide_mutex_unlock(&sm_hl_copy_mutex);
    return error;
}

#ifdef __cplusplus
}
#endif
#endif

#endif
