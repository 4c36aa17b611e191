// A failed check ends the program.
#ifndef TESTS_WINDOWS_EXPECT_H
#define TESTS_WINDOWS_EXPECT_H

#include <memseam/memseam.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (printf("line %d: %s is false\n", __LINE__, #condition), exit(1)))

#endif
