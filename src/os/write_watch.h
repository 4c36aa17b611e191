// What the tracker asks of the operating system. Ranges are addresses of whole pages. A page is
// armed while its next write would be noticed; a page that is not armed counts as written.
#ifndef SM_OS_WRITE_WATCH_H
#define SM_OS_WRITE_WATCH_H

#include "base/ranges.h"

typedef struct sm_os {
    int faults, pagemap, maps; // descriptors, which serve only the process that opened them
    bool hides_holes;          // its scan passes over memory that has no page table
    bool answers_queries;      // about one mapping, so that the list of all need not be read
} sm_os;

typedef void sm_written_function(void *context, sm_range pages);

// Opens the descriptors and tests them. These two return NULL, or a clause that says what failed.
const char *sm_os_open(sm_os *os);

// Accepts only private anonymous memory. Pages that are enrolled already stay as they are.
const char *sm_os_enrol(const sm_os *os, sm_range pages);

void sm_os_withdraw(const sm_os *os, sm_range pages);

// Reports the pages that are not armed and arms them, in one step for each page. After a failure,
// any of them may have been armed without a report.
bool sm_os_scan(const sm_os *os, sm_range pages, sm_written_function *report, void *context);

// Arming forgets earlier writes. Where either fails, a later scan fails or reports too much.
void sm_os_set_armed(const sm_os *os, sm_range pages, bool armed);

#endif
