// What the checks share. They use no test library, so that they build wherever there is a GPU.
#ifndef RIG_H
#define RIG_H

#include <memseam/memseam.h>
#include <stdbool.h>

extern seam_device *device;

// Ends the program unless `holds`.
void expect(bool holds, const char *text, const char *file, int line);
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == SEAM_OK)

bool runs_on(const char *api);
bool is_refused(seam_status got, seam_status wanted, const char *words);

// These last until the check has ended.
seam_span wrap(void *data, size_t size);
seam_image *make_image(seam_image_desc desc);
extern seam_kernel *kernel;

void check_structs(void);
void check_scalars(void);
void check_variables(void);
void check_remainders(void);
void check_shared_memory(void);
void check_atomics(void);
void check_lengths(void);
void check_matrices(void);
void check_code_by_hand(void);
void check_images(void);
void check_layers(void);
void check_samplers(void);

#endif
