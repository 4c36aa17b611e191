// The table of what each buffer of one device has cost. The device's lock guards it.
#ifndef SM_INSPECT_REPORT_H
#define SM_INSPECT_REPORT_H

#include "inspect/report/buffer_costs.h"

typedef struct sm_report sm_report;

// NULL if no report is asked for, or none can be made. It is freed with free.
sm_report *sm_report_create(void);

// Enters a buffer. Past 256 rows, those that moved the least are summed in one.
void sm_report_add(sm_report *report, const sm_identity *buffer, const sm_costs *costs);

// Sends the table to the log, under a line with `title`.
void sm_report_print(sm_report *report, const char *title);

#endif
