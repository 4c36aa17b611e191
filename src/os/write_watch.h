// Has the operating system note which pages are written. A page is armed while its next write
// would be noticed; a page that is not armed counts as written.
#ifndef SM_OS_WRITE_WATCH_H
#define SM_OS_WRITE_WATCH_H

#include <stdbool.h>
#include <stddef.h>

// The addresses of whole pages, from `begin` up to, but not including, `end`.
typedef struct sm_page_run {
    size_t begin, end;
} sm_page_run;

typedef struct sm_write_watch {
    int faults, pagemap; // descriptors, which serve only the process that opened them
    bool hides_holes;    // its scan passes over memory that has no page table
} sm_write_watch;

typedef void sm_written_function(void *context, sm_page_run pages);

// Opens the descriptors and tests them. These two return NULL, or a clause that says what failed.
const char *sm_write_watch_open(sm_write_watch *watch);

// Accepts only private anonymous memory, and on Windows only that of sm_pages_alloc_watchable.
// Pages that are enrolled already stay as they are.
const char *sm_write_watch_enrol(const sm_write_watch *watch, sm_page_run pages);

void sm_write_watch_withdraw(const sm_write_watch *watch, sm_page_run pages);

// Reports the pages that are not armed and arms them, in one step for each page. After a failure,
// any of them may have been armed without a report.
bool sm_write_watch_scan(const sm_write_watch *watch, sm_page_run pages,
                         sm_written_function *report, void *context);

// Arming forgets earlier writes. Disarming only saves faults, and may do nothing.
// Where either fails, a later scan fails or reports too much.
void sm_write_watch_set_armed(const sm_write_watch *watch, sm_page_run pages, bool armed);

// Wine keeps its watch by page faults, and one in a thread of the host's driver ends the process.
// So there a driver gets no pages that are tracked, and the second call disarms all others.
bool sm_write_watch_harms_drivers(void);
void sm_write_watch_lift(void *data, size_t size);

#endif
