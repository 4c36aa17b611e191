// Keeps commands, so that they can be queued any number of times. Runs of launches become the back
// end's graphs where it has them. A zeroed struct is an empty list. It needs the device's lock.
#ifndef SM_QUEUE_COMMAND_LIST_H
#define SM_QUEUE_COMMAND_LIST_H

#include "queue/command.h"

typedef struct sm_kept_command {
    sm_command command;
    void *storage;   // of its operands, their sources and their values
    sm_graph *graph; // of the launches that start here, or NULL
    size_t launches; // how many those are
    size_t checks;   // and how many of them serve check mode
} sm_kept_command;

typedef struct sm_command_list {
    sm_kept_command *entries;
    size_t count, capacity;
} sm_command_list;

// Keeps a copy of a command and of its values. Nothing is added after `prepare`.
seam_status sm_command_list_add(sm_command_list *list, const sm_command *command);

// Drops all but the first `count` commands, without waiting. At 0 nothing is left to free.
void sm_command_list_cut(sm_command_list *list, sm_driver *driver, size_t count);

// Reads the variables and brings the graphs up to date with them. It queues nothing.
seam_status sm_command_list_prepare(sm_command_list *list, sm_driver *driver);

#endif
