// What the OpenCL tests share: one device, one kernel, and checks on bytes.
#ifndef OPENCL_TEST_RIG_H
#define OPENCL_TEST_RIG_H

#include <memseam/opencl.h>
#include <opencl_model.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include <cmocka.h>

#define assert_ok(call) assert_status(call, SEAM_OK, "")
#define assert_cl(call) assert_int_equal(call, CL_SUCCESS)
// The call gives `status`, and its message holds `words`.
#define assert_status(call, status, words) check_status(call, status, words, __FILE__, __LINE__)

void check_status(seam_status got, seam_status status, const char *words, const char *file,
                  int line);

// add(out, in, count, amount) sets out[i] = in[i] + amount, for bytes.
extern const seam_kernel_desc add_desc;

extern struct rig {
    seam_device *device;
    seam_kernel *add;
    seam_opencl_native native;
    const opencl_model *model; // NULL on a real driver
} rig;

seam_status add(seam_kernel *kernel, seam_span out, seam_span in, uint32_t amount);
void assert_bytes(const void *data, size_t size, unsigned char value);
// Reads the span by whatever way its placement allows.
void assert_span(seam_span span, unsigned char value);
uint64_t bytes_moved(void);

// Each runs one file's tests, and returns how many failed.
int run_interop_tests(void);
int run_kernel_tests(void);
int run_placement_tests(void);
int run_pocl_tests(void);

#endif
