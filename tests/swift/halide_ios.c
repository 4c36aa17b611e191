// Plays the app that calls examples/halide_ios.
#include "brighten.h"

#include <stdio.h>
#include <string.h>

enum {
    WIDTH = 100,
    HEIGHT = 60,
    ROW = 112 * 4
};

int main(void)
{
    static uint8_t from[HEIGHT * ROW], to[HEIGHT * ROW];
    memset(from, 200, sizeof from);
    memset(to, 7, sizeof to);
    if (!brighten_rows(from, to, WIDTH, HEIGHT, ROW, 25))
        return 1;
    size_t wrong = 0;
    for (size_t i = 0; i < sizeof to; i++)
        wrong += to[i] != (i % ROW < WIDTH * 4 ? 225 : 7);
    printf("%zu wrong bytes\n", wrong);
    return wrong != 0;
}
