// The commands that a lane takes.
#ifndef SM_BACKENDS_VULKAN_COMMANDS_H
#define SM_BACKENDS_VULKAN_COMMANDS_H

#include "backends/backend.h"

seam_status sm_vk_launch(sm_driver *base, const sm_launch *launch);
seam_status sm_vk_copy(sm_driver *base, sm_lane which, sm_place to, sm_place from, size_t size);
seam_status sm_vk_fill(sm_driver *base, sm_place to, size_t size, uint32_t word);

#endif
