// Charges the engine's transfers to a buffer, for the report and the trace. They need the lock.
#ifndef SM_CORE_ACCOUNTS_H
#define SM_CORE_ACCOUNTS_H

#include "work/work.h"

// The engine's totals before a transfer.
typedef struct sm_account {
    uint64_t up, down, staged, now;
} sm_account;

// Gives the next transfer the buffer's name in the trace, if there is one.
void sm_name_transfer(const seam_buffer *buffer);

// Call it before each transfer that will be charged. It names the transfer too.
sm_account sm_account_open(const seam_buffer *buffer);

// After one that succeeded, on a buffer with a ledger, while its range sets are as they were.
void sm_account_upload(seam_buffer *buffer, const sm_account *before, sm_range window);
void sm_account_download(seam_buffer *buffer, const sm_account *before, sm_range window);

// Encodes a piece of work as a slice of the device's trace.
seam_status sm_encode_traced(sm_work *work);

#endif
