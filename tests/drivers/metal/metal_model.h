/* What a test can ask of the Metal model. Call dlsym for METAL_MODEL_CONTROLS on the library that
 * MEMSEAM_METAL_LIBRARY names, or use metal_owner_controls(). Any thread may call these. */
#ifndef METAL_MODEL_H
#define METAL_MODEL_H

#include <stdbool.h>
#include <stddef.h>

/* The model's metallib is this prefix followed by MSL text. */
#define METAL_MODEL_METALLIB_PREFIX "MTLBmodel\n"

/* The name of the exported `const metal_model_controls`. */
#define METAL_MODEL_CONTROLS "metal_model"

typedef struct metal_model_controls {
    /* Lets all work that can run finish, then counts the objects that are alive. */
    size_t (*live_objects)(void);
    /* The number of command buffers committed so far, on all queues. */
    size_t (*commits)(void);
    /* The next command buffer committed runs nothing and ends with this MTLCommandBufferError. */
    void (*fail_next_commit)(long code);
    /* No command buffer starts between hold and resume. */
    void (*hold)(void);
    void (*resume)(void);
    /* The next no-copy buffer is nil. */
    void (*refuse_next_no_copy)(void);
    /* The next buffer or texture that needs memory of its own is nil. */
    void (*refuse_next_allocation)(void);
    /* Whether objects alive at exit fail the process. They do unless this turns it off. */
    void (*check_leaks)(bool enabled);
    /* A second GPU of the same kind, which no list shows. The caller releases it. */
    void *(*another_device)(void);
    /* In the background, each command buffer that has not been scheduled fails as NotPermitted. */
    void (*set_background)(bool is_in_background);
    /* newSharedEvent gives nil, as in some sandboxes. */
    void (*set_sandboxed)(bool is_sandboxed);
    /* The number of signals and waits encoded so far. */
    size_t (*event_commands)(void);
    /* Whether the handlers of a command buffer that is dropped uncommitted run. They do at first.
     */
    void (*run_dropped_handlers)(bool run);
    /* The MSL text of the app's default.metallib, which is copied. NULL, as at first, for none. */
    void (*set_default_library)(const char *source);
    /* An MPSCommandBuffer on a queue. The caller releases it. */
    void *(*mps_command_buffer)(void *queue);
    /* A zero-filled IOSurface with padded rows, of the format "BGRA", "420v" or "2vuy". The caller
     * releases it. */
    void *(*surface)(const char *format, size_t width, size_t height);
} metal_model_controls;

#endif
