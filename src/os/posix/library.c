// Run-time loading over dlopen. Each failure's text is fetched, so that the program's next
// dlerror() is its own.
#include "os/library.h"

#include <dlfcn.h>
#include <string.h>

void *sm_library_load(const char *name, const char **problem)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    const char *text = library ? NULL : dlerror();
    if (problem)
        *problem = text;
    return library;
}

void *sm_library_symbol(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    if (!symbol)
        dlerror();
    return symbol;
}

sm_function sm_library_function(void *library, const char *name)
{
    void *symbol = sm_library_symbol(library, name);
    sm_function function;
    memcpy(&function, &symbol, sizeof function);
    return function;
}

const char *sm_library_path(void *library, const char *name)
{
    void *symbol = sm_library_symbol(library, name);
    Dl_info info;
    return symbol && dladdr(symbol, &info) ? info.dli_fname : NULL;
}
