// What the Metal tests share: a device on the model, a kernel, and an app that owns Metal objects.
#ifndef TESTS_METAL_RIG_H
#define TESTS_METAL_RIG_H

#include "../unit/unit.h"
#include "metal_owner.h"

#include <memseam/metal.h>

#define COUNT 1024 // floats in most buffers
#define BYTES (COUNT * sizeof(float))

// Every test starts with a fresh one, and fails if a Metal object outlives it.
extern struct rig {
    const metal_model_controls *model;
    const char *machine;
    bool apple, discrete;
    metal_owner owner;
    seam_device *device;
    seam_kernel *add; // add(values, amount, count)
} rig;

extern const char rig_source[];

int rig_open(void **state);
int rig_close(void **state);
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_open, rig_close)

// Runs a test on buffers that are placed by default, and on mirrors. It asks `flags_of` which.
#define BOTH_WAYS(test)                                                  \
    {#test, test, rig_open, rig_close, &rig_placements[0]},              \
    {                                                                    \
#test "_mirrored", test, rig_open, rig_close, &rig_placements[1] \
    }
extern seam_flags rig_placements[];
seam_flags flags_of(void **state);

// Swaps the rig's device for another, and closes the old one.
void rig_use(seam_device *device);

#define EXPECT(status, call) rig_expect(status, call, NULL, __FILE__, __LINE__)
#define OK(call) EXPECT(SEAM_OK, call)
#define REFUSED(status, words, call) rig_expect(status, call, words, __FILE__, __LINE__)
void rig_expect(seam_status wanted, seam_status got, const char *words, const char *file, int line);

seam_kernel *make_kernel(const char *entry);
seam_status add(seam_span span, float amount);
uint64_t bytes_moved(void);

// Value i is i + base.
void set_ramp(float *values, size_t count, float base);
#define assert_ramp(values, count, base) rig_assert_ramp(values, count, base, __FILE__, __LINE__)
void rig_assert_ramp(const float *values, size_t count, float base, const char *file, int line);

// An allocated buffer of COUNT floats with a ramp from 0.
seam_buffer *make_ramp(seam_flags flags);

void check_and_release(seam_buffer *buffer, float base);

seam_ticket encode_add(void *commands, seam_buffer *buffer, float amount);
void commit_and_release(void *commands);

// `sign` is a callback. The wait for it makes no call of memseam.
typedef struct receipt {
    _Atomic unsigned calls;
    seam_status status;
} receipt;
void sign(void *to, seam_status status);
seam_status await_receipt(const receipt *awaited);

// The app's own blits.
void owner_fill(void *command_buffer, void *buffer, size_t offset, size_t size, uint8_t byte);
void owner_copy(void *command_buffer, void *to, void *from, size_t size);

int run_adoption_tests(void);
int run_external_command_tests(void);
int run_kernel_tests(void);
int run_memory_tests(void);
int run_queue_tests(void);
int run_background_tests(void);
int run_pipeline_tests(void);
int run_surface_tests(void);
int run_system_tests(void);

#endif
