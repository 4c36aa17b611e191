// A kernel's signature, as it applies on one device.
#ifndef SM_WORK_SIGNATURE_H
#define SM_WORK_SIGNATURE_H

#include "backends/backend.h"

#include <memseam/signature.h>

#define SM_MAX_BLOCK_BYTES 4096
#define SM_LEFT_OUT (-1)

// Where an argument goes.
typedef struct sm_position {
    int32_t operand; // or SM_LEFT_OUT
    uint32_t offset; // of a value in that operand
} sm_position;

typedef struct sm_declared {
    seam_declaration as; // its name is the one below
    sm_position position;
    char name[64];
} sm_declared;

typedef struct sm_signature {
    seam_passing passing;
    size_t block_size; // of the packed values, or of the counts. 0 if there is no such operand
    size_t operands;   // that bind, the block among them
    size_t count;
    sm_declared parameters[];
} sm_signature;

// Checks the description's signature, and makes the copy for a device, which the caller frees.
// `entry` receives the function's name in that device's code. Where the description has no code for
// the device, the error names those that it has code for.
seam_status sm_signature_create(const sm_driver *driver, const seam_kernel_desc *desc,
                                const char **entry, sm_signature **out);

// Fails, naming `caller`, unless arguments that are valid in themselves fit the signature.
seam_status sm_signature_check(const sm_signature *signature, const char *caller,
                               const seam_arg *args, size_t count);

#endif
