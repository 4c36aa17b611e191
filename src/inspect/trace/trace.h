// Traces one device: times what its timeline tells of, and writes each slice once it has finished.
// The device's lock guards it.
#ifndef SM_INSPECT_TRACE_H
#define SM_INSPECT_TRACE_H

#include "queue/timeline.h"

typedef struct sm_trace sm_trace;

// Becomes the timeline's observer. NULL if no trace is asked for, or none can be made.
sm_trace *sm_trace_create(sm_timeline *timeline);

// The timeline has been drained.
void sm_trace_destroy(sm_trace *trace);

// Names the slices that begin from here on. `detail` may be empty.
void sm_trace_subject(sm_trace *trace, const char *name, const char *detail);

// Writes the slices that have finished.
void sm_trace_collect(sm_trace *trace);

// Writes the rest as unfinished. It calls no driver, as at exit those may be gone.
void sm_trace_abandon(sm_trace *trace);

#endif
