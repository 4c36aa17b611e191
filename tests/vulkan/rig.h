// What the Vulkan tests share. They act as a caller with Vulkan code of its own.
#ifndef TESTS_VULKAN_RIG_H
#define TESTS_VULKAN_RIG_H

#include "base/numbers.h"
#include "unit/unit.h"

#define VK_NO_PROTOTYPES
#include <memseam/vulkan.h>
#include <string.h>
#include <vulkan_model.h>

// One device serves every test that needs none of its own.
extern const char *which_device;
extern seam_device *device;
extern seam_vulkan_device_desc native;
extern vulkan_model *model; // NULL on a real driver

bool on_model(const char *profile);
bool is_software(void);

// A Vulkan function of the instance, or of any of its devices.
#define VK(name) ((PFN_vk##name)native.get_instance_proc_addr(native.instance, "vk" #name))

#define assert_ok(call) check_status(call, SEAM_OK, "", #call, __FILE__, __LINE__)
#define assert_refused(call, wanted, text) \
    check_status(call, wanted, text, #call, __FILE__, __LINE__)
#define assert_vk(call) assert_int_equal(call, VK_SUCCESS)

void check_status(seam_status got, seam_status wanted, const char *text, const char *call,
                  const char *file, int line);

// The files in shaders/.
extern const seam_kernel_desc add_shader, echo_shader, chase_shader, uniform_shader, hoard_shader,
    tile_shader, lengths_shader, shapes_shader, texels_shader, gallery_shader;

seam_kernel *make_kernel(seam_device *on, const seam_kernel_desc *desc);
seam_buffer *make_buffer(seam_device *on, size_t size, seam_flags flags);
void queue_add(seam_kernel *add, seam_span words, uint32_t amount);

void assert_words(const uint32_t *words, size_t count, uint32_t value);
// Waits for the span, which may be device-only.
void assert_span(seam_span span, uint32_t value);

// A buffer of the caller's own, with memory to itself that is mapped.
typedef struct own_buffer {
    VkDevice device;
    seam_vulkan_buffer_desc desc;
} own_buffer;

// Takes the last memory type that has `wanted`.
own_buffer own_buffer_create(VkDevice on, size_t size, VkMemoryPropertyFlags wanted);
void own_buffer_destroy(const own_buffer *buffer);

// Submits a fill with no barrier to the queue of `on`. Destroy the pool once it has run.
VkCommandPool own_fill(const seam_vulkan_device_desc *on, VkBuffer buffer, uint32_t word,
                       VkFence fence);

// Each returns how many of its tests failed.
int run_feature_tests(void);
int run_interop_tests(void);
int run_kernel_tests(void);
int run_memory_tests(void);
int run_rule_tests(const char *program);
int run_vendor_tests(void);
int run_work_tests(void);

// Breaks the rule, which must end the process.
void break_rule(const char *rule);

#endif
