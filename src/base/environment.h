// Settings from the environment.
#ifndef SM_BASE_ENVIRONMENT_H
#define SM_BASE_ENVIRONMENT_H

#include <stdbool.h>

// The variable's value, without the spaces, line end or quotes that a file of settings leaves
// around it. NULL if it is unset or blank, or the process is privileged (setuid).
const char *sm_environment(const char *variable);

// Whether it is set to 0, "off", "false" or "no", in any case.
bool sm_environment_is_off(const char *variable);

// Whether it is set to anything else.
bool sm_environment_switch(const char *variable);

#endif
