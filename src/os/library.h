// Shared libraries, loaded at run time. None is ever unloaded: a driver's threads and exit
// handlers outlive us.
#ifndef SM_OS_LIBRARY_H
#define SM_OS_LIBRARY_H

// Cast it to the function's true type before calling.
typedef void (*sm_function)(void);

// Takes a path, or a name to search for. Windows never looks in the working folder, so there a path
// must be absolute. If it returns NULL, `*problem` says why until this
// thread's next call here. `problem` may be NULL.
void *sm_library_load(const char *name, const char **problem);

// These give NULL if the library has no such name.
void *sm_library_symbol(void *library, const char *name);
sm_function sm_library_function(void *library, const char *name);

// The path of the file in which the library's symbol `name` lies, or NULL. It lasts until this
// thread's next call here.
const char *sm_library_path(void *library, const char *name);

#endif
