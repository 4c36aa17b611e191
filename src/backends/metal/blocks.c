// Blocks that call a C function.
//
// On arm64e a block's pointers are signed, in ways that change between compilers. So a compiler
// that has blocks makes them, and only the others get one that is laid out by hand.
#include "backends/metal/runtime.h"

#define ASSOCIATION_RETAIN_NONATOMIC 1

#ifdef __BLOCKS__

#pragma clang diagnostic ignored "-Wpedantic"
#define HANDLER(run, context)        \
    (sm_metal_block *)^(id object) { \
      run(context, object);          \
    }
#define DESTRUCTOR(run, context) \
    (sm_metal_block *)^(void) {  \
      run(context, NULL);        \
    }

#else

struct sm_metal_block {
    void *isa;
    int flags, reserved;
    sm_function invoke;
    const unsigned long *descriptor;
    sm_metal_callback run;
    void *context;
};

static const unsigned long descriptor[] = {0, sizeof(sm_metal_block)};

static void invoke_handler(const sm_metal_block *block, id object)
{
    block->run(block->context, object);
}

static void invoke_destructor(const sm_metal_block *block)
{
    block->run(block->context, NULL);
}

#define BLOCK(invoke, run, context)                                                             \
    (&(sm_metal_block){sm_objc.stack_block_class, 0, 0, (sm_function)(invoke), descriptor, run, \
                       context})
#define HANDLER(run, context) BLOCK(invoke_handler, run, context)
#define DESTRUCTOR(run, context) BLOCK(invoke_destructor, run, context)

#endif

void sm_metal_call_when_completed(id command_buffer, sm_metal_callback run, void *context)
{
    SM_SEND(command_buffer, add_completed_handler, HANDLER(run, context));
}

// A block in C has no destructor, but dispatch data has one.
void sm_metal_call_when_freed(id object, sm_metal_callback run, void *context)
{
    id data = sm_objc.new_data(context, 1, NULL, DESTRUCTOR(run, context));
    sm_objc.associate(object, context, data, ASSOCIATION_RETAIN_NONATOMIC);
    sm_objc.release_data(data);
}
