// What the files of the layer share. Callers get PoCL's own handles; the model keeps a record
// beside each, and owns the memory behind every buffer so that it decides what is shared.
#ifndef MODEL_H
#define MODEL_H

#include "profiles.h"

#include <CL/cl_icd.h>
#include <pthread.h>
#include <stdint.h>

// layer.c

extern cl_icd_dispatch pocl;
extern const struct profile *profile;

// Guards all records. PoCL runs callbacks under its own locks, so it is never called under this.
extern pthread_mutex_t records_lock;

_Noreturn void broken(const char *rule, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void require_version(int version, const char *call);
bool take_command_failure(void);
bool take_import_refusal(void);
cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out);
void *refuse(cl_int status, cl_int *status_out);

#define ANSWER(type, value) answer(&(type){value}, sizeof(type), room, out, size_out)

void install_device(cl_icd_dispatch *table);
void install_objects(cl_icd_dispatch *table);
void install_queues(cl_icd_dispatch *table);
void install_events(cl_icd_dispatch *table);
void install_buffers(cl_icd_dispatch *table);
void install_images(cl_icd_dispatch *table);
void install_maps(cl_icd_dispatch *table);
void install_transfers(cl_icd_dispatch *table);
void install_kernels(cl_icd_dispatch *table);
size_t count_builds(void);
void hide_parameters(bool hidden);
void install_svm(cl_icd_dispatch *table);

// pages.c

struct range {
    uintptr_t start;
    size_t size;
};

static inline bool overlap(struct range a, struct range b)
{
    return a.start < b.start + b.size && b.start < a.start + a.size;
}

enum page_access {
    PAGES_MISSING,
    PAGES_READ_ONLY,
    PAGES_WRITABLE
};

size_t page_size(void);
struct range whole_pages(struct range range);
enum page_access page_access(const void *start, size_t size);
char *pages_new(size_t size, bool aliasable);
char *pages_alias(char *pages, size_t size);
void pages_free_with(cl_mem buffer, char *pages, size_t size);
void pages_revoke_after(cl_event event, char *pages, size_t size);

// objects.c

enum kind {
    CONTEXT,
    QUEUE,
    MEMORY,
    SVM,
    PROGRAM,
    KERNEL,
    EVENT
};

// The first member of every record.
struct object {
    const void *handle;
    enum kind kind;
    unsigned references; // held by the caller
    unsigned children;
    struct object *parent;
    struct context *context;
    struct object *next;
};

struct context {
    struct object object;
    bool lost;
    bool has_user_events; // these order commands in ways that the clocks cannot follow
};

void *record_new(size_t size);
void record_add(struct object *object, enum kind kind, const void *handle, struct object *parent);
void *record_find(enum kind kind, const void *handle);
// As record_find, but a handle that is neither NULL nor alive breaks a rule.
void *record_get(enum kind kind, const void *handle);
// The first record of a kind that passes the test, which runs under records_lock.
void *record_search(enum kind kind, bool (*test)(const void *record, const void *key),
                    const void *key);
void record_release(enum kind kind, const void *handle);
size_t live_objects(void);
void check_leaks(void);

// queues.c

enum {
    MAX_QUEUES = 256,
    MAX_ARGUMENTS = 128
};

// A vector clock: for each queue, how many of its commands come before some point.
struct clock {
    uint32_t count[MAX_QUEUES];
};

struct queue {
    struct object object;
    unsigned lane; // its index in every clock
};

struct event {
    struct object object;
    struct clock clock;
    unsigned lane;
    bool failed;
};

struct use {
    struct memory *memory;
    bool writes;
};

// Every enqueue is: describe it, `if (command_begin(&c)) c.status = pocl...(..., &c.event)`
// without blocking, then command_end.
struct command {
    const char *name;
    cl_command_queue handle;
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *event_out;
    bool blocking;
    bool only_orders;
    bool maps; // a map or an unmap, which is no use by the device
    struct use uses[MAX_ARGUMENTS];
    unsigned use_count;
    cl_int status;
    cl_event event;
    struct queue *queue;
    struct clock clock;
    bool failed;
};

// Expects the parameter names that every enqueue here uses.
#define COMMAND(call)                                                              \
    {                                                                              \
        .name = (call), .handle = queue, .wait_count = wait_count, .waits = waits, \
        .event_out = event                                                         \
    }
#define WAIT_PARAMETERS cl_uint wait_count, const cl_event *waits, cl_event *event

bool command_begin(struct command *command);
void command_mark(struct command *command);
cl_int command_end(struct command *command);
void clock_merge(struct clock *into, const struct clock *from);
bool clock_covers(const struct clock *clock, const struct clock *earlier);
void flush_lane(unsigned lane);
void flush_for(const struct event *event);
void require_flushed(const struct clock *clock);
void lane_close(unsigned lane);
void host_saw(const struct clock *clock);
bool host_has_seen(const struct clock *clock);

// buffers.c, hazards.c, images.c, imports.c, maps.c, svm.c

struct mapping {
    struct memory *through;
    char *pointer;
    struct range range; // within the root
    bool writes;
    char *view; // pages that exist for this mapping alone
    size_t view_size;
    size_t origin[3], region[3], row_pitch, slice_pitch; // of an image
    struct mapping *next;
};

// A buffer, a sub-buffer, an image or an SVM block.
struct memory {
    struct object object;
    struct memory *root; // the buffer that holds its bytes, or itself
    struct range range;  // within the root
    cl_mem_flags flags;
    bool is_image;
    size_t row_pitch, slice_pitch; // of an image's host memory

    // The rest counts only in a root.
    char *device;  // what kernels work on
    char *host;    // what a map returns; NULL if each map has a new address
    bool copied;   // host and device bytes are separate
    bool unfilled; // the copy is made at first use, which is still to come
    bool borrowed; // `host` is the caller's own memory
    bool imported; // by clImportMemoryARM
    bool unmappable;
    bool external, acquired; // by cl_khr_external_memory
    struct mapping *mappings;
    struct clock reads, writes, unmaps;
};

#define KERNEL_ACCESS (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY)
#define HOST_ACCESS (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)

struct memory *memory_new(cl_mem_flags flags, size_t size);
// Makes PoCL's buffer over `memory->device`. On failure it frees the record.
cl_mem memory_publish(struct memory *memory, cl_context context, cl_int *status);
void memory_add_view(cl_mem handle, struct memory *parent, cl_mem_flags flags, struct range range);

// Names an object that a transfer, copy, fill or map reads or writes. NULL if it is refused.
struct memory *command_transfers(struct command *command, cl_mem handle, bool writes);
void command_needs_host_access(struct command *command, const struct memory *memory,
                               bool host_writes);
void hazards_check(struct command *command);
void hazards_record(const struct command *command);

void mapping_add(const struct mapping *mapping);
bool mapping_take(struct memory *memory, const void *pointer, struct mapping *out);
void *map_finish(struct command *command, const struct mapping *mapping, cl_int *status);

cl_mem import_arm(cl_context context, cl_mem_flags flags, const cl_import_properties_arm *list,
                  void *source, size_t size, cl_int *status);
cl_mem import_qcom(cl_context context, cl_mem_flags flags, size_t size, const void *descriptor,
                   cl_int *status);

cl_mem import_external(cl_context context, cl_mem_flags flags, int fd, size_t size, cl_int *status);
cl_int acquire_external(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                        WAIT_PARAMETERS);
cl_int release_external(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                        WAIT_PARAMETERS);

struct memory *svm_find(const void *pointer);
void *svm_on_device(const struct memory *block, const void *pointer);

#endif
