// The table of what each buffer of one device has cost.
#ifndef SM_INSPECT_REPORT_TABLE_H
#define SM_INSPECT_REPORT_TABLE_H

#include "inspect/report/buffer_costs.h"

#define SM_TABLE_ROWS 256

typedef struct sm_row {
    sm_identity buffer;
    sm_costs costs;
} sm_row;

// A zeroed struct is empty.
typedef struct sm_table {
    size_t count;
    sm_row rows[SM_TABLE_ROWS];
    sm_costs others;
} sm_table;

// Enters a buffer. Once the rows are used up, those that moved the least are summed in one.
void sm_table_add(sm_table *table, const sm_identity *buffer, const sm_costs *costs);

// Sends the table to the log, under a line with `title`.
void sm_table_print(sm_table *table, const char *title);

#endif
