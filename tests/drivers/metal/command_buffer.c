/* MTLCommandBuffer, and what its encoders have in common. */
#include "objects.h"

#include <stdlib.h>

typedef struct use {
    struct use *next;
    object *used;
    bool retained;
} use_entry;

typedef struct handler {
    struct handler *next;
    block *block;
} handler;

command_buffer *command_buffer_new(struct queue *queue, object *device, bool retains)
{
    command_buffer *self = child_new(&command_buffer_class, device);
    self->queue = retain(queue);
    self->retains = retains;
    self->last_command = &self->commands;
    self->last_handler = &self->handlers;
    return self;
}

void *record(command_buffer *self, void (*run)(void *payload), size_t size)
{
    command *added = allocate(sizeof *added + size);
    added->run = run;
    *self->last_command = added;
    self->last_command = &added->next;
    return added->payload;
}

static void add_use(command_buffer *self, object *used, bool retained)
{
    use_entry *added = allocate(sizeof *added);
    *added = (use_entry){self->uses, used, retained};
    self->uses = added;
    if (retained)
        retain(used);
    else
        used->pins++;
}

void use(command_buffer *self, void *used)
{
    add_use(self, used, self->retains);
}

void use_unretained(command_buffer *self, void *used)
{
    add_use(self, used, false);
}

static resource *memory_of(const use_entry *entry)
{
    bool is_resource = entry->used->isa == &buffer_class || entry->used->isa == &texture_class;
    return is_resource ? ((resource *)entry->used)->backing : NULL;
}

static void count_in_flight(command_buffer *self, long change)
{
    for (const use_entry *entry = self->uses; entry; entry = entry->next)
        if (memory_of(entry))
            memory_of(entry)->in_flight += change;
}

static void unpin(command_buffer *self)
{
    for (const use_entry *entry = self->uses; entry; entry = entry->next)
        if (!entry->retained)
            entry->used->pins--;
}

void command_buffer_execute(command_buffer *self)
{
    self->start_time = host_time();
    for (const use_entry *entry = self->uses; entry; entry = entry->next)
        if (memory_of(entry))
            resource_catch_up(memory_of(entry), self->serial);
    if (self->error_code)
        self->error = error_new(self->error_code, "The command buffer failed, as the test asked.");
    else
        for (command *next = self->commands; next; next = next->next)
            if (next->run)
                next->run(next->payload);
    self->end_time = host_time();
    count_in_flight(self, -1);
    unpin(self);
    queue_free_slot(self->queue);
    self->status = self->error ? FAILED : COMPLETED;
}

/* Runs the handlers, and lets go of all that the commands held. */
void command_buffer_retire(command_buffer *self)
{
    while (self->handlers) {
        handler *first = self->handlers;
        self->handlers = first->next;
        void *pool = objc_autoreleasePoolPush();
        if (self->status != NOT_ENQUEUED || !skips_dropped_handlers)
            ((void (*)(block *, void *))first->block->invoke)(first->block, self);
        objc_autoreleasePoolPop(pool);
        block_release(first->block);
        free(first);
    }
    while (self->uses) {
        use_entry *first = self->uses;
        self->uses = first->next;
        if (first->retained)
            release(first->used);
        free(first);
    }
    while (self->commands) {
        command *first = self->commands;
        self->commands = first->next;
        free(first);
    }
}

static void destroy(void *destroyed)
{
    command_buffer *self = destroyed;
    REQUIRE(self->status == NOT_ENQUEUED || self->finished,
            "a command buffer had one release too many: it is borrowed unless retained");
    /* Metal may also run the handlers of a command buffer that is dropped without a commit. */
    if (self->status == NOT_ENQUEUED) {
        unpin(self);
        queue_free_slot(self->queue);
        command_buffer_retire(self);
    }
    release(self->associated);
    release(self->error);
    release(self->queue);
    child_destroy(self);
}

EXPORT void objc_setAssociatedObject(void *owner, const void *key, void *value, uintptr_t policy)
{
    command_buffer *self = expect(owner, &command_buffer_class);
    REQUIRE(key && policy == 1, "only OBJC_ASSOCIATION_RETAIN_NONATOMIC is modelled");
    if (!self->associated)
        self->associated = array_new();
    array_add(self->associated, retain(expect(value, NULL)));
}

static void require_uncommitted(const command_buffer *self, SEL selector)
{
    REQUIRE(self->status < COMMITTED, "%s was sent after commit", selector_name(selector));
}

static void require_between_encoders(const command_buffer *self, SEL selector)
{
    require_uncommitted(self, selector);
    REQUIRE(!self->encoding, "%s was sent while an encoder is open: endEncoding is missing",
            selector_name(selector));
}

static void enqueue(SELF(command_buffer))
{
    REQUIRE(self->status == NOT_ENQUEUED, "a command buffer can be enqueued only once");
    queue_enqueue(self);
}

static void commit(SELF(command_buffer))
{
    require_between_encoders(self, selector);
    self->error_code = atomic_exchange(&next_commit_error, 0);
    count_in_flight(self, 1);
    queue_commit(self);
}

static void wait_until_completed(SELF(command_buffer))
{
    REQUIRE(self->status >= COMMITTED, "waitUntilCompleted before commit never returns");
    queue_wait(self, false);
}

static void wait_until_scheduled(SELF(command_buffer))
{
    REQUIRE(self->status >= COMMITTED, "waitUntilScheduled before commit never returns");
    queue_wait(self, true);
}

static void add_handler(SELF(command_buffer), block *completed)
{
    require_uncommitted(self, selector);
    handler *added = allocate(sizeof *added);
    added->block = block_copy(completed);
    *self->last_handler = added;
    self->last_handler = &added->next;
}

typedef struct {
    void (*action)(void *event, uint64_t value);
    void *event;
    uint64_t value;
} event_command;

static void run_event(void *payload)
{
    const event_command *self = payload;
    self->action(self->event, self->value);
}

static void encode_event(command_buffer *self, SEL selector, event_command encoded)
{
    require_between_encoders(self, selector);
    event_command_count++;
    use(self, expect(encoded.event, &event_class));
    *(event_command *)record(self, run_event, sizeof encoded) = encoded;
}

static void encode_signal(SELF(command_buffer), void *event, uint64_t value)
{
    encode_event(self, selector, (event_command){event_signal, event, value});
}

static void encode_wait(SELF(command_buffer), void *event, uint64_t value)
{
    encode_event(self, selector, (event_command){event_wait, event, value});
}

static void *open_encoder(command_buffer *self, SEL selector, const class_info *class)
{
    require_between_encoders(self, selector);
    encoder *opened = child_new(class, self->child.device);
    opened->commands = retain(self);
    self->encoding = true;
    return autorelease(opened);
}

GETTER(open_blit, command_buffer, void *, open_encoder(self, selector, &blit_class))
GETTER(open_compute, command_buffer, void *, open_encoder(self, selector, &compute_class))
GETTER(get_queue, command_buffer, void *, self->queue)
GETTER(get_status, command_buffer, NSUInteger, self->status)
GETTER(get_retains, command_buffer, BOOL, (BOOL)self->retains)
GETTER(get_error, command_buffer, void *, self->status == FAILED ? self->error : NULL)
GETTER(get_start, command_buffer, double, self->status >= COMPLETED ? self->start_time : 0)
GETTER(get_end, command_buffer, double, self->status >= COMPLETED ? self->end_time : 0)

static const method methods[] = {METHOD("blitCommandEncoder", open_blit),
                                 METHOD("computeCommandEncoder", open_compute),
                                 METHOD("device", child_device),
                                 METHOD("commandQueue", get_queue),
                                 METHOD("error", get_error),
                                 METHOD("enqueue", enqueue),
                                 METHOD("commit", commit),
                                 METHOD("waitUntilCompleted", wait_until_completed),
                                 METHOD("waitUntilScheduled", wait_until_scheduled),
                                 METHOD("status", get_status),
                                 METHOD("retainedReferences", get_retains),
                                 METHOD("addCompletedHandler:", add_handler),
                                 METHOD("encodeSignalEvent:value:", encode_signal),
                                 METHOD("encodeWaitForEvent:value:", encode_wait),
                                 METHOD("GPUStartTime", get_start),
                                 METHOD("GPUEndTime", get_end),
                                 METHOD("setLabel:", set_label),
                                 {0}};

const class_info command_buffer_class = {
    "MTLCommandBuffer", sizeof(command_buffer), destroy, methods, NULL, NULL};

/* An MPSCommandBuffer holds a command buffer, which it may swap for a new one. */
typedef struct {
    object base;
    command_buffer *root;
} mps_wrapper;

static command_buffer *open_retained(struct queue *queue)
{
    void *pool = objc_autoreleasePoolPush();
    command_buffer *opened = retain(queue_open(queue, true));
    objc_autoreleasePoolPop(pool);
    return opened;
}

void *mps_command_buffer(void *queue)
{
    mps_wrapper *self = object_new(&mps_class);
    self->root = open_retained(expect(queue, &queue_class));
    return self;
}

static void commit_and_continue(SELF(mps_wrapper))
{
    command_buffer *old = self->root;
    commit(old, selector);
    self->root = open_retained(old->queue);
    release(old);
}

static void mps_destroy(void *self)
{
    release(((mps_wrapper *)self)->root);
}

GETTER(mps_root, mps_wrapper, void *, self->root)

static const method mps_methods[] = {
    METHOD("rootCommandBuffer", mps_root), METHOD("commitAndContinue", commit_and_continue), {0}};
const class_info mps_class = {
    "MPSCommandBuffer", sizeof(mps_wrapper), mps_destroy, mps_methods, NULL, NULL};

command_buffer *encoding(encoder *self)
{
    REQUIRE(!self->ended, "an encoder was used after endEncoding");
    return self->commands;
}

static void end_encoding(SELF(encoder))
{
    encoding(self)->encoding = false;
    self->ended = true;
}

void encoder_destroy(void *destroyed)
{
    encoder *self = destroyed;
    REQUIRE(self->ended, "an encoder was freed without endEncoding");
    release(self->commands);
    child_destroy(self);
}

const method encoder_methods[] = {METHOD("endEncoding", end_encoding),
                                  METHOD("device", child_device),
                                  METHOD("setLabel:", set_label),
                                  {0}};
