// Runs the suite, and the cases of internals.c. It needs no other file, so it can be carried to a
// machine with a GPU.
#include "harness/suite.h"

extern const topic internals_topic;

int main(int argc, char **argv)
{
    return suite_main(argc, argv, &internals_topic);
}
