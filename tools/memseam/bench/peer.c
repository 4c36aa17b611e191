// Finds the peers that were built, and loads their drivers.
#include "peer.h"

#include "base/environment.h"
#include "os/library.h"
#include "problem.h"

#include <stdlib.h>
#include <string.h>

const peer *find_peer(const char *api)
{
    static const peer *const peers[] = {
#ifdef HAVE_CUDA_PEER
        &cuda_peer,
#endif
#ifdef HAVE_OPENCL_PEER
        &opencl_peer,
#endif
#ifdef HAVE_VULKAN_PEER
        &vulkan_peer,
#endif
        NULL};
    const peer *const *at = peers;
    while (*at && strcmp((*at)->api, api) != 0)
        at++;
    return *at;
}

peer_memory peer_part(const peer_memory *whole, size_t offset)
{
    peer_memory part = *whole;
    part.offset += offset;
    if (part.host)
        part.host = (char *)part.host + offset;
    return part;
}

bool load_driver(const char *variable, const char *const *libraries, const peer_symbol *symbols,
                 size_t count)
{
    const char *chosen[] = {sm_environment(variable), NULL};
    if (chosen[0])
        libraries = chosen;
    void *library = NULL;
    for (size_t i = 0; !library && libraries[i]; i++)
        library = sm_library_load(libraries[i], NULL);
    if (!library)
        return fail("%s cannot be loaded", libraries[0]);
    for (size_t i = 0; i < count; i++) {
        void *address = sm_library_symbol(library, symbols[i].name);
        if (!address)
            return fail("%s has no %s", libraries[0], symbols[i].name);
        memcpy(symbols[i].slot, &address, sizeof address);
    }
    return true;
}
