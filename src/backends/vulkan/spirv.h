// Reads from a SPIR-V module what one of its compute shaders takes.
#ifndef SM_BACKENDS_VULKAN_SPIRV_H
#define SM_BACKENDS_VULKAN_SPIRV_H

#include "backends/backend.h"

#define SM_SPIRV_MAX_PUSH_BYTES 4096
#define SM_SPIRV_FIXED UINT32_MAX
#define SM_SPIRV_ADDRESSES 5347 // the capability PhysicalStorageBufferAddresses

typedef struct sm_spirv_binding {
    // Several variables may declare one binding as arrays of different types. These three are
    // powers of two up to 16 that divide their strides, or 0 if there is no such array.
    uint8_t widest, narrowest;
    uint8_t counted; // the narrowest whose length the shader asks for
    bool write_only;
    bool is_image, is_array; // a 2D storage image, and whether it has layers
    uint32_t image_format;   // SPIR-V's number; 0 for any
} sm_spirv_binding;

// A push constant: a scalar, a vector, a matrix or an array. A struct is listed as its members.
typedef struct sm_spirv_member {
    uint32_t offset, size;
    uint32_t padded_size;       // as C would have it: 16 for a vec3
    uint32_t narrowest, widest; // of its scalars, in bytes: powers of two
    char name[40];              // in quotes, or a description if the module has no names
} sm_spirv_member;

typedef struct sm_spirv_shader {
    uint32_t minor_version;
    uint32_t capability_count;
    uint32_t capabilities[64];

    uint32_t group[3];
    uint32_t group_ids[3];  // the specialisation constant that sets the axis, or SM_SPIRV_FIXED
    uint64_t local_bytes;   // at least: padding is left out
    char largest_local[40]; // that variable's name, as for a member

    uint32_t binding_count; // the highest, plus one
    sm_spirv_binding bindings[SM_MAX_ARGUMENTS];

    uint32_t push_size; // up to the end of the last member
    uint32_t push_alignment;
    uint32_t member_count;
    sm_spirv_member members[SM_MAX_ARGUMENTS]; // by offset; the last holds any further ones
} sm_spirv_shader;

// `size` is in bytes. `*entry` is the name that is wanted, or NULL, and becomes the one that was
// matched. Unless `group` is all 0, it gives the values of the constants that set the group's axes.
// It is safe on any bytes, but does not validate the code inside functions.
seam_status sm_spirv_read(const uint32_t *words, size_t size, const char **entry,
                          const uint32_t group[3], sm_spirv_shader *out);

// The result of an integer or logical operation of OpSpecConstantOp on 32-bit scalars. False for
// any other opcode, and for a result that is undefined.
bool sm_spirv_fold(uint32_t opcode, const uint32_t operands[3], uint32_t *out);

#endif
