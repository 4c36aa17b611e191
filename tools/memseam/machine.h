// What the commands ask of this machine.
#ifndef TOOL_MACHINE_H
#define TOOL_MACHINE_H

#include <memseam/memseam.h>
#include <stdbool.h>
#include <stdio.h>

// All of seam_device_list, for the caller to free. NULL, with a problem, if memory is short.
seam_device_entry *list_devices(size_t *count);

// "discrete", "integrated" or "software".
const char *kind_name(seam_device_kind kind);

// Whether an entry has the API and the name of an open device.
bool entry_describes(const seam_device_entry *entry, const seam_device *device);

// Says why each API of a list has no device: in lines, or as the items of a JSON array.
void print_missing_apis(const seam_device_entry *entries, size_t count, bool json);

// The processor, the cores and the system, in words. The text lives for ever.
const char *host_description(void);

// The cores that this process may use.
unsigned host_cores(void);

size_t host_page_size(void);

// The process's resident memory that no file backs. A skip where the system does not say.
bool anonymous_bytes(uint64_t *out);

// The processor time of all of the process's threads, and the finest clock that never jumps.
double process_cpu_seconds(void);
double wall_seconds(void);

bool is_terminal(FILE *stream);

#endif
