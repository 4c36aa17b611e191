// Reads from a SPIR-V module what one of its compute shaders takes.
#ifndef SM_BACKENDS_VULKAN_SPIRV_H
#define SM_BACKENDS_VULKAN_SPIRV_H

#include "backends/image.h"

#define SM_SPIRV_MAX_PUSH_BYTES 4096
#define SM_SPIRV_FIXED UINT32_MAX

// A need is SPIR-V's number for a capability, or one of these for a use that is optional by itself.
enum {
    SM_SPIRV_ADDRESSES = 5347, // the capability PhysicalStorageBufferAddresses
    SM_SPIRV_FIRST_USE = 1 << 30,
    SM_SPIRV_ZEROED_LOCALS,
    SM_SPIRV_GROUP_BY_IDS,
    SM_SPIRV_SUBGROUP_TYPES,
    SM_SPIRV_CLUSTERED_ROTATE,
    SM_SPIRV_RECONVERGENCE,
    SM_SPIRV_UNIFORM_FLOW,
    SM_SPIRV_DEVICE_CLOCK,
    SM_SPIRV_AMD_TRINARY,
    SM_SPIRV_AMD_BALLOT,
    SM_SPIRV_AMD_GCN,
    SM_SPIRV_OTHER_INSTRUCTIONS
};

enum {
    SM_SPIRV_IN_BUFFER = 1,
    SM_SPIRV_IN_SHARED,
    SM_SPIRV_IN_IMAGE
};

typedef enum sm_spirv_atomic {
    SM_SPIRV_INTEGER,
    SM_SPIRV_FLOAT_MOVE, // a load, a store or an exchange
    SM_SPIRV_FLOAT_ADD,
    SM_SPIRV_FLOAT_MIN_MAX
} sm_spirv_atomic;

#define SM_SPIRV_ATOMIC(place, kind, bits) \
    (SM_SPIRV_FIRST_USE | (place) << 12 | (kind) << 8 | (bits))
// `mode` is SPIR-V's number for the execution mode.
#define SM_SPIRV_FLOAT_MODE(mode, bits) (SM_SPIRV_FIRST_USE | (mode) << 8 | (bits))

typedef enum sm_spirv_resource {
    SM_SPIRV_STORAGE_BUFFER,
    SM_SPIRV_UNIFORM_BLOCK,
    SM_SPIRV_STORAGE_IMAGE,
    SM_SPIRV_SAMPLED_IMAGE, // whose sampler is another binding
    SM_SPIRV_COMBINED_IMAGE,
    SM_SPIRV_SAMPLER,
    SM_SPIRV_RESOURCE_COUNT
} sm_spirv_resource;

typedef struct sm_spirv_binding {
    uint32_t set, number;
    uint32_t count; // of descriptors: more than 1 for an array
    sm_spirv_resource resource;

    // A buffer is `head` bytes, and then any number of elements of `stride` bytes. If it has no
    // such array, as a uniform block has not, `head` is all of it and `stride` its smallest scalar.
    // Where several variables declare the binding, these are of the one with the smallest stride.
    uint32_t head, stride;
    // Powers of two up to 16 that divide the strides of those variables. 0 if there is none.
    uint8_t widest, narrowest;
    uint8_t counted; // the narrowest whose length the shader asks for
    bool write_only;
    seam_type element; // of a storage buffer that is one array, else unknown
    char name[40];     // the variable's, or else that array's

    bool has_integers; // an image's texels
    sm_image_shape shape;
    uint32_t image_format; // SPIR-V's number; 0 for any
} sm_spirv_binding;

// A value for a specialisation constant.
typedef struct sm_spirv_value {
    uint32_t id;
    size_t size;    // as given
    uint64_t bytes; // the first eight of those
    uint32_t width; // the reader sets it: the size that Vulkan takes, or 0 if there is no such id
} sm_spirv_value;

// What a kernel's description asks of a module.
typedef struct sm_spirv_request {
    const char *entry; // or NULL. It becomes the name that was matched
    uint32_t group[3]; // unless it is all 0: the values of the constants that set the group's axes
    sm_spirv_value *values;
    size_t value_count;
} sm_spirv_request;

// A push constant: a scalar, a vector, a matrix or an array. A struct is listed as its members.
typedef struct sm_spirv_member {
    uint32_t offset, size;
    uint32_t padded_size;       // as C would have it: 16 for a vec3
    uint32_t narrowest, widest; // of its scalars, in bytes: powers of two
    seam_type type;
    char name[40]; // in quotes, or a description if the module has no names
} sm_spirv_member;

typedef struct sm_spirv_shader {
    uint32_t minor_version;
    uint32_t need_count;
    uint32_t needs[96]; // of the whole module, each once

    uint32_t group[3];
    uint32_t group_ids[3];  // the specialisation constant that sets the axis, or SM_SPIRV_FIXED
    uint64_t local_bytes;   // at least: padding is left out
    char largest_local[40]; // that variable's name, as for a member

    uint32_t binding_count;
    sm_spirv_binding bindings[SM_MAX_ARGUMENTS];                     // by set, and then by number
    uint32_t descriptors[SM_SPIRV_RESOURCE_COUNT], descriptor_count; // at most SM_MAX_ARGUMENTS
    // Where all are single descriptors of set 0: the highest number but for samplers, plus one.
    uint32_t positions;

    uint32_t push_size; // up to the end of the last member
    uint32_t push_alignment;
    uint32_t member_count;
    sm_spirv_member members[SM_MAX_ARGUMENTS]; // by offset; the last holds any further ones
} sm_spirv_shader;

static inline bool sm_spirv_needs(const sm_spirv_shader *shader, uint32_t need)
{
    for (uint32_t i = 0; i < shader->need_count; i++)
        if (shader->needs[i] == need)
            return true;
    return false;
}

// `size` is in bytes. It is safe on any bytes, but does not validate the code inside functions.
seam_status sm_spirv_read(const uint32_t *words, size_t size, sm_spirv_request *request,
                          sm_spirv_shader *out);

// Makes a copy of a module that sm_spirv_read has accepted, with a - a / b * b for each signed
// remainder, and updates `size`. The caller frees it. It is NULL if there is no such remainder.
seam_status sm_spirv_expand_remainders(const uint32_t *words, size_t *size, uint32_t **out);

// The result of an integer or logical operation of OpSpecConstantOp on 32-bit scalars. False for
// any other opcode, and for a result that is undefined.
bool sm_spirv_fold(uint32_t opcode, const uint32_t operands[3], uint32_t *out);

#endif
