// Put this in the app's bridging header.
#ifndef BRIGHTEN_H
#define BRIGHTEN_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Adds `amount` to RGBA pixels whose rows are `row` bytes apart, and waits for the result. It logs
// the cause of a failure.
bool brighten_rows(const uint8_t *from, uint8_t *to, int width, int height, int row,
                   uint8_t amount);

#ifdef __cplusplus
}
#endif

#endif
