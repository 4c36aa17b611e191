// Runs the suite with no test framework, for cross builds and for machines that only get a binary.
#include "harness/suite.h"

extern const topic internals_topic;

int main(int argc, char **argv)
{
    return suite_main(argc, argv, &internals_topic);
}
