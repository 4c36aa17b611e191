// The rules on which memory a command may use, and when.
#include "model.h"

#include <string.h>

struct memory *command_transfers(struct command *c, cl_mem handle, bool writes)
{
    struct memory *memory = record_get(MEMORY, handle);
    if (!memory) {
        c->status = CL_INVALID_MEM_OBJECT;
        return NULL;
    }
    if (memory->root->imported && profile->arm_revision < 12) {
        // Before OpenCL 3.0 there is no version to ask for, so trying is the only way to learn.
        if (profile->version >= 30)
            broken("import-refuses",
                   "%s on imported memory needs cl_arm_import_memory 1.1.0, "
                   "and the device reports 1.0.0",
                   c->name);
        c->status = CL_INVALID_OPERATION;
        return NULL;
    }
    c->uses[c->use_count++] = (struct use){memory, writes};
    return memory;
}

// On an import these flags are only hints.
void command_needs_host_access(struct command *c, const struct memory *memory, bool host_writes)
{
    cl_mem_flags forbidding =
        CL_MEM_HOST_NO_ACCESS | (host_writes ? CL_MEM_HOST_READ_ONLY : CL_MEM_HOST_WRITE_ONLY);
    if (memory && !memory->root->imported && (memory->flags & forbidding))
        c->status = CL_INVALID_OPERATION;
}

static const char *verb(struct use use)
{
    return use.writes ? "may write" : "reads";
}

// Mapping one byte maps the whole object, and with it its parent and its sub-buffers.
static void check_not_mapped(const struct command *c, struct use use)
{
    for (const struct mapping *m = use.memory->root->mappings; m; m = m->next)
        if ((m->writes || use.writes) && overlap(m->through->range, use.memory->range))
            broken("mapped", "%s %s memory object %p, which is mapped for %s", c->name, verb(use),
                   use.memory->object.handle, m->writes ? "writing" : "reading");
}

static bool races(const struct command *c, struct use use)
{
    const struct memory *root = use.memory->root;
    return !clock_covers(&c->clock, &root->writes) ||
           (use.writes && !clock_covers(&c->clock, &root->reads));
}

static void check_order(const struct command *c, struct use use)
{
    const struct memory *root = use.memory->root;
    if (!c->maps && !clock_covers(&c->clock, &root->unmaps))
        broken("unordered-unmap",
               "%s uses memory object %p, but nothing orders it after the "
               "unmap on another queue",
               c->name, root->object.handle);
    if (c->maps && use.memory == root && races(c, use))
        broken("unordered-map",
               "%s of memory object %p is not ordered after the work that "
               "another queue does on it",
               c->name, root->object.handle);
    if (!c->maps && root->imported && races(c, use))
        broken("import-race",
               "%s %s imported buffer %p while another queue may use it; a read "
               "and a write exclude each other in the whole buffer",
               c->name, verb(use), root->object.handle);
}

static void check_distinct(const struct command *c, const struct memory *a, const struct memory *b)
{
    if (a != b && a->borrowed && b->borrowed &&
        overlap((struct range){(uintptr_t)a->host, a->range.size},
                (struct range){(uintptr_t)b->host, b->range.size}))
        broken("host-overlap",
               "%s uses two buffers made from overlapping host memory, at %p and %p", c->name,
               (void *)a->host, (void *)b->host);
}

// Runs under records_lock, and makes any copy that waits for the first use.
void hazards_check(struct command *c)
{
    for (unsigned i = 0; i < c->use_count; i++) {
        struct use use = c->uses[i];
        struct memory *root = use.memory->root;
        if (root->external && !root->acquired)
            broken("external", "%s uses a dma-buf that has not been acquired", c->name);
        if (!root->object.context->has_user_events)
            check_order(c, use);
        if (c->maps)
            continue;
        check_not_mapped(c, use);
        for (unsigned j = 0; j < i; j++)
            check_distinct(c, root, c->uses[j].memory->root);
        if (root->unfilled)
            memcpy(root->device, root->host, root->range.size);
        root->unfilled = false;
    }
}

void hazards_record(const struct command *c)
{
    unsigned lane = c->queue->lane;
    pthread_mutex_lock(&records_lock);
    for (unsigned i = 0; i < c->use_count && !c->maps; i++) {
        struct memory *root = c->uses[i].memory->root;
        (c->uses[i].writes ? &root->writes : &root->reads)->count[lane] = c->clock.count[lane];
    }
    pthread_mutex_unlock(&records_lock);
}
