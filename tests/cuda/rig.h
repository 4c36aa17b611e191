// What the tests on a GPU or the model share. They act as a caller with CUDA code of its own,
// through the driver functions that the library has loaded (sm_cu) and a few more (cu).
#ifndef TESTS_CUDA_RIG_H
#define TESTS_CUDA_RIG_H

#include "backends/cuda/loader.h"
#include "base/numbers.h"
#include "drivers/cuda/cuda_model.h"
#include "unit/unit.h"

#include <memseam/cuda.h>
#include <stdlib.h>
#include <string.h>

typedef struct extra_functions {
    CUresult (*CtxCreate)(CUcontext *context, unsigned flags, CUdevice device);
    __typeof__(cuCtxDestroy_v2) *CtxDestroy;
    __typeof__(cuDevicePrimaryCtxGetState) *DevicePrimaryCtxGetState;
    __typeof__(cuStreamSynchronize) *StreamSynchronize;
    __typeof__(cuStreamBeginCapture_v2) *StreamBeginCapture;
    __typeof__(cuStreamEndCapture) *StreamEndCapture;
    __typeof__(cuGraphDestroy) *GraphDestroy;
} extra_functions;

extern extra_functions cu;
extern const cuda_model_controls *model; // NULL on NVIDIA's driver

// False, with the reason in seam_last_error(), where there is no GPU.
bool load_driver(void);

#define assert_status(call, wanted) check_status(call, wanted, #call, __FILE__, __LINE__)
#define assert_ok(call) assert_status(call, SEAM_OK)
#define assert_cuda(call) assert_int_equal(call, CUDA_SUCCESS)
#define assert_error_has(text) check_error_has(text, __FILE__, __LINE__)

void check_status(seam_status got, seam_status wanted, const char *call, const char *file,
                  int line);
void check_error_has(const char *text, const char *file, int line);

// An opened device, whose context is current during the test.
typedef struct fixture {
    seam_device *device;
    CUcontext context;
    CUstream stream; // the caller's own, non-blocking
    seam_kernel *add;
} fixture;

int open_fixture(void **state);
int close_fixture(void **state);

#define gpu_test(test) cmocka_unit_test_setup_teardown(test, open_fixture, close_fixture)

// add(int *x, unsigned count, int amount)
extern const char add_ptx[];

seam_kernel *make_add(seam_device *device);
void queue_add(seam_kernel *add, seam_span ints, int amount);

// Checks that a kernel turns 41 into 42 on its device.
void assert_adds(seam_device *device, seam_kernel *add);

void set_ints(int *ints, size_t count, int value);
void assert_ints(const int *ints, size_t count, int value);

// The caller's own copies, each complete on return.
void own_upload(const fixture *rig, CUdeviceptr to, const void *from, size_t size);
void own_download(const fixture *rig, void *to, CUdeviceptr from, size_t size);

CUcontext current_context(void);

// Whether the current context's GPU reaches any host memory.
bool is_coherent(void);

// Runs this program again in a role of run_child, and gives its wait status.
int child_status(char *role);

// Each returns how many of its tests failed.
int run_contract_tests(void);
int run_model_tests(void);
int run_interop_tests(void);
int run_kernel_tests(void);
int run_host_memory_tests(void);
int run_process_tests(void);

// What this program does when a process test starts it again. Returns its exit status.
int run_child(const char *role);
int run_rule_breaker(const char *role);

#endif
