// memseam with your own Vulkan code: adopt a device and its buffers, or borrow memseam's.
//
// Nothing here needs the Vulkan loader at link time, so VK_NO_PROTOTYPES may be defined.
#ifndef MEMSEAM_VULKAN_H
#define MEMSEAM_VULKAN_H

#include <memseam/memseam.h>
#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

// A Vulkan device, and the queue of it that memseam works on.
typedef struct seam_vulkan_device_desc {
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    VkInstance instance;
    uint32_t api_version; // the instance's VkApplicationInfo::apiVersion; at least 1.1
    VkPhysicalDevice physical_device;
    VkDevice device;
    // What vkCreateDevice was given, since Vulkan cannot be asked which extensions and features
    // are on. Only those are read. NULL means none.
    const VkDeviceCreateInfo *create_info;

    VkQueue queue;
    uint32_t queue_family; // it must support compute
    // Vulkan lets one thread at a time use a queue. memseam calls these around each use, on
    // whichever thread called it. Never call memseam while you hold the lock. Both may be NULL if
    // nobody else uses the queue during a memseam call.
    void (*lock_queue)(void *user);
    void (*unlock_queue)(void *user);
    void *user;

    uint64_t reserved[8];
} seam_vulkan_device_desc;

// Makes a device of the caller's. The Vulkan objects stay the caller's, and must outlive the device
// and all its buffers and kernels; `desc` and `create_info` need only outlive this call.
//
// What memseam submits runs after, and sees the writes of, everything submitted to the queue before
// it, and the other way round. seam_submit makes sure that queued work has been submitted.
SEAM_API seam_status seam_vulkan_device_adopt(const seam_vulkan_device_desc *desc,
                                              seam_device **out);

// Gives the Vulkan objects behind a device. They are borrowed, and live as long as the device. Hold
// the lock, if there is one, to use the queue. `create_info` is NULL for an adopted device. Like
// every function here, it fails with SEAM_ERROR_INVALID on another API's device.
SEAM_API seam_status seam_vulkan_device_native(const seam_device *device,
                                               seam_vulkan_device_desc *out);

// Some bytes of a VkBuffer that is bound to memory, and that the device's queue families may use:
// those of `create_info` for a device that memseam opened, else `queue_family`.
typedef struct seam_vulkan_buffer_desc {
    VkBuffer buffer;
    VkDeviceSize offset; // a multiple of 16 and of SEAM_LIMIT_BINDING_ALIGNMENT
    VkDeviceSize size;
    VkBufferUsageFlags usage; // as created: at least STORAGE_BUFFER, TRANSFER_SRC and TRANSFER_DST

    // For a shared buffer: the flags of its memory type, and the host address of the byte at
    // `offset`. With no mapping the buffer is device-only, and its memory need not be described.
    VkMemoryPropertyFlags memory_properties;
    void *mapping;
    // Without HOST_COHERENT: the memory, and where in it the byte at `offset` is. That place and
    // `size` are multiples of nonCoherentAtomSize.
    VkDeviceMemory memory;
    VkDeviceSize memory_offset;

    uint64_t reserved[8];
} seam_vulkan_buffer_desc;

// Makes a buffer of the caller's, which stays the caller's. Releasing it waits for its work, so
// vkDestroyBuffer may follow at once.
SEAM_API seam_status seam_vulkan_buffer_adopt(seam_device *device,
                                              const seam_vulkan_buffer_desc *desc, seam_flags flags,
                                              seam_buffer **out);

// Gives the scope's own command buffer, which is recording. Do not end or submit it: memseam does
// both. memseam places barriers before and after your commands; those between them are yours.
// Whatever the commands use must live until a wait for them has returned.
SEAM_API seam_status seam_vulkan_scope_commands(const seam_scope *scope, VkCommandBuffer *out);

// Returns the buffer that holds a span, from `binding->offset`. It may hold other buffers' bytes
// too. If memseam made it, it serves as a storage, uniform, vertex or index buffer, for transfers
// and for indirect commands. A uniform's offset must suit minUniformBufferOffsetAlignment.
SEAM_API VkBuffer seam_vulkan_buffer(const seam_binding *binding);

// Level 0 of a 2D or 3D VkImage with one sample, which is bound to memory and owned by the family
// of the device's queue. Vulkan cannot be asked any of this.
typedef struct seam_vulkan_image_desc {
    VkImage image;
    VkFormat format;
    uint32_t width, height;
    uint32_t layers; // 0 for a plain 2D image
    // As created: at least TRANSFER_SRC and TRANSFER_DST, and STORAGE or SAMPLED for kernels.
    VkImageUsageFlags usage;
    VkImageLayout layout; // the one that memseam finds it in, and leaves it in after each use

    SEAM_ANONYMOUS union {
        uint32_t depth; // of a 3D image; else 0
        uint64_t reserved[8];
    };
} seam_vulkan_image_desc;

// Makes an image of the caller's, which stays the caller's. Releasing it waits for its work. Fails
// with SEAM_ERROR_UNSUPPORTED if no seam_format fits.
SEAM_API seam_status seam_vulkan_image_adopt(seam_device *device,
                                             const seam_vulkan_image_desc *desc, seam_image **out);

// Returns the image of a binding. It is in its adopted layout, or else in VK_IMAGE_LAYOUT_GENERAL,
// and the scope must leave it so.
SEAM_API VkImage seam_vulkan_image(const seam_binding *binding);

#ifdef __cplusplus
}
#endif

#endif
