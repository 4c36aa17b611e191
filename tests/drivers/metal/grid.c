/* Runs a kernel's threads. One grid runs at a time, so atomics and threadgroup variables are plain
 * memory. Threads get stacks of their own only in a group that reaches a barrier. */
#include "objects.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

/* The odd size keeps the tops of the stacks out of each other's cache sets. */
enum {
    FIBER_STACK = 65536 + 320,
    DIRECT_STACK = 1 << 20
};

/* Saves the callee-saved registers and the stack pointer in *from, and resumes `to`. */
void switch_stack(void **from, void *to);

#if defined(__x86_64__)
enum {
    FRAME_WORDS = 8,
    RETURN_WORD = 6
};
__asm__(".pushsection .text\n"
        "switch_stack:\n"
        "    .irp r, rbx, rbp, r12, r13, r14, r15\n"
        "    push %\\r\n"
        "    .endr\n"
        "    mov %rsp, (%rdi)\n"
        "    mov %rsi, %rsp\n"
        "    .irp r, r15, r14, r13, r12, rbp, rbx\n"
        "    pop %\\r\n"
        "    .endr\n"
        "    ret\n"
        ".popsection\n");
#else
enum {
    FRAME_WORDS = 20,
    RETURN_WORD = 1
};
__asm__(".pushsection .text\n"
        ".macro PAIRS op\n"
        "    \\op x29, x30, [sp]\n"
        "    \\op x19, x20, [sp, 16]\n"
        "    \\op x21, x22, [sp, 32]\n"
        "    \\op x23, x24, [sp, 48]\n"
        "    \\op x25, x26, [sp, 64]\n"
        "    \\op x27, x28, [sp, 80]\n"
        "    \\op d8, d9, [sp, 96]\n"
        "    \\op d10, d11, [sp, 112]\n"
        "    \\op d12, d13, [sp, 128]\n"
        "    \\op d14, d15, [sp, 144]\n"
        ".endm\n"
        ".balign 4\n"
        "switch_stack:\n"
        "    sub sp, sp, 160\n"
        "    PAIRS stp\n"
        "    mov x2, sp\n"
        "    str x2, [x0]\n"
        "    mov sp, x1\n"
        "    PAIRS ldp\n"
        "    add sp, sp, 160\n"
        "    ret\n"
        ".popsection\n");
#endif

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    const mm_kernel *kernel;
    mm_launch *launch;
    unsigned char *stacks;
    void *scheduler, *fibers[MAX_GROUP_THREADS];
    /* The saved stack pointer of the thread that is running, or NULL if it is not a fiber. */
    void **fiber;
    bool returned;
} gpu;

static void require_uniform(bool uniform)
{
    REQUIRE(uniform, "%s: only some threads of a group reached a threadgroup_barrier",
            gpu.kernel->name);
}

static void barrier(void)
{
    require_uniform(gpu.fiber != NULL);
    switch_stack(gpu.fiber, gpu.scheduler);
}

static void bad_access(unsigned long address, unsigned long size, int write)
{
    const unsigned *at = gpu.launch->position.thread_position_in_grid;
    fail("%s: thread (%u, %u, %u) %s %lu bytes at %#lx, outside the memory it may %s. A kernel "
         "reaches its bindings, and through gpuAddress the buffers named by useResource:usage:",
         gpu.kernel->name, at[0], at[1], at[2], write ? "wrote" : "read", size, address,
         write ? "write" : "read");
}

static void misaligned(unsigned long address, unsigned long size)
{
    fail("%s: an access of %lu bytes at %#lx is not aligned to its type", gpu.kernel->name, size,
         address);
}

static void bad_texel(const mm_texture *texels, unsigned x, unsigned y, unsigned slice)
{
    fail("%s: texel (%u, %u) of slice %u is outside a texture of %u x %u x %u", gpu.kernel->name, x,
         y, slice, texels->width, texels->height, texels->slices);
}

static void fiber_main(void)
{
    gpu.kernel->run(gpu.launch);
    gpu.returned = true;
    switch_stack(gpu.fiber, gpu.scheduler);
}

/* Runs a thread up to its next barrier. True if it returned instead. */
static bool step_fiber(unsigned index, bool fresh)
{
    if (fresh) {
        IMP *frame = (IMP *)(gpu.stacks + (size_t)(index + 1) * FIBER_STACK) - FRAME_WORDS;
        for (int i = 0; i < FRAME_WORDS; i++)
            frame[i] = i == RETURN_WORD ? fiber_main : NULL;
        gpu.fibers[index] = frame;
    }
    gpu.fiber = &gpu.fibers[index];
    gpu.returned = false;
    switch_stack(&gpu.scheduler, *gpu.fiber);
    gpu.fiber = NULL;
    return gpu.returned;
}

/* Counts through a box, x fastest. False on wrapping round to the start. */
static bool advance(unsigned at[3], const unsigned size[3])
{
    for (int i = 0; i < 3; i++) {
        if (++at[i] < size[i])
            return true;
        at[i] = 0;
    }
    return false;
}

/* Takes every thread of the group to its next barrier. True once they have all returned. */
static bool run_phase(mm_position *at, bool first)
{
    unsigned index = 0;
    bool returned = false;
    do {
        at->thread_index_in_threadgroup[0] = index;
        for (int i = 0; i < 3; i++)
            at->thread_position_in_grid[i] =
                at->threadgroup_position_in_grid[i] * at->dispatch_threads_per_threadgroup[i] +
                at->thread_position_in_threadgroup[i];
        if (index == 0)
            returned = step_fiber(index, first);
        else if (first && returned)
            gpu.kernel->run(gpu.launch);
        else
            require_uniform(step_fiber(index, first) == returned);
        index++;
    } while (advance(at->thread_position_in_threadgroup, at->threads_per_threadgroup));
    return returned;
}

static void run_groups(mm_position *at)
{
    do {
        for (int i = 0; i < 3; i++) {
            unsigned full = at->dispatch_threads_per_threadgroup[i];
            unsigned left = at->threads_per_grid[i] - at->threadgroup_position_in_grid[i] * full;
            at->threads_per_threadgroup[i] = left < full ? left : full;
        }
        for (bool first = true; !run_phase(at, first);)
            first = false;
    } while (advance(at->threadgroup_position_in_grid, at->threadgroups_per_grid));
}

static void allow_own_memory(const mm_kernel *kernel, mm_launch *launch, uintptr_t frame)
{
    size_t size = (size_t)MAX_GROUP_THREADS * FIBER_STACK;
    if (!gpu.stacks)
        gpu.stacks = mmap(NULL, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(gpu.stacks != MAP_FAILED, "no memory for the stacks of a threadgroup");
    mm_range *added = &launch->ranges[launch->range_count];
    added[0] = (mm_range){frame - DIRECT_STACK, DIRECT_STACK, true};
    added[1] = (mm_range){(uintptr_t)gpu.stacks, size, true};
    added[2] = (mm_range){(uintptr_t)kernel->image_start,
                          (uintptr_t)(kernel->image_end - kernel->image_start), true};
    launch->range_count += RESERVED_RANGES;
}

void run_grid(const pipeline *state, mm_launch *launch, MTLSize threads, MTLSize group)
{
    const mm_kernel *kernel = state->kernel;
    const NSUInteger total[] = {threads.width, threads.height, threads.depth};
    const NSUInteger each[] = {group.width, group.height, group.depth};
    for (int i = 0; i < 3; i++) {
        if (total[i] == 0)
            return;
        REQUIRE(total[i] <= UINT32_MAX, "a grid side of %lu threads does not fit 32 bits",
                total[i]);
        launch->position.threads_per_grid[i] = (unsigned)total[i];
        launch->position.dispatch_threads_per_threadgroup[i] = (unsigned)each[i];
        launch->position.threadgroups_per_grid[i] = (unsigned)((total[i] + each[i] - 1) / each[i]);
    }
    launch->barrier = barrier;
    launch->bad_access = bad_access;
    launch->misaligned = misaligned;
    launch->bad_texel = bad_texel;
    pthread_mutex_lock(&lock);
    gpu.kernel = kernel;
    gpu.launch = launch;
    allow_own_memory(kernel, launch, (uintptr_t)__builtin_frame_address(0));
    if (kernel->group_variables_start)
        memset(kernel->group_variables_start, UNDEFINED_BYTE,
               (size_t)(kernel->group_variables_end - kernel->group_variables_start));
    for (size_t i = 0; kernel->constants[i].name; i++) {
        memcpy(kernel->constants[i].value, state->constants[i].bytes, kernel->constants[i].size);
        *kernel->constants[i].is_defined = (char)state->constants[i].is_defined;
    }
    run_groups(&launch->position);
    pthread_mutex_unlock(&lock);
}
