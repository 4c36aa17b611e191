// What the groups of the benchmark share: the device, the raw APIs beside it, and the data.
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "problem.h"
#include "report.h"
#include "rig.h"

typedef struct bench {
    seam_device *device;
    seam_kernel *kernels[KERNEL_COUNT];
    seam_buffer *sums; // manual, so that it comes home only for a check
    unsigned repeats;
    data heap; // from malloc, of the size that was asked for
    // Pinning takes longer than the rows that use it, so the upload leaves this for the download.
    seam_buffer *allocated;
    data allocated_data;

    rig raw;   // the device's own API
    rig cuda;  // where that is another API and the GPU has CUDA too
    rig *link; // one of those two

    timing opening, compiling;
    report report;
} bench;

// A buffer with the words that the host has in it.
typedef struct subject {
    bench *run;
    seam_buffer *buffer;
    data *host;
} subject;

bool dispatch_job(const bench *run, const job *work, seam_arg to, seam_arg from);

// Queues a sum job over the whole buffer.
bool queue_sum(const subject *on, const job *work);

// Queues the add kernel over the whole buffer, in place.
bool queue_add(const subject *on);

// Checks what the last sum job made of the device's copy.
bool check_sums(const subject *on, const job *work);

// Reads every word on the device and checks it.
bool check_device(const subject *on);

// A trial on a subject: the host edits it, the device changes every word, the host waits.
bool round_trip(void *context, timing *out);

// The median of whole transfers of a mirror, in one direction.
bool measure_transfer(subject *on, direction way, timing *out);

// Wraps all of `on->host`.
bool wrap_subject(subject *on, seam_flags flags);

// Releases the buffer, if there is one.
bool release_subject(subject *on);

// A plain copy of 512 MiB or more is long and steady, so it gets a third of the runs.
unsigned plain_runs(unsigned runs, size_t size);

// Measures a row's two ways, which take turns unless the plain one gets fewer runs.
bool measure_beside_plain(trial own, trial plain, unsigned runs, row *result);

// A row that spans the whole size, named by a format.
SM_PRINTF(4)
row new_row(const bench *run, unit measured_in, const char *reference, const char *format, ...);

// A row of the group jobs, with its two references named.
row new_job_row(const bench *run, const char *name, size_t bytes);

// Reports a row. If it failed, what it left behind does not fail the next one.
void finish_row(bench *run, const row *result);

// Rows of round trips from 4 KiB to the whole size. `suffix` ends their names.
void round_trip_rows(bench *run, const char *suffix);

// It must come before any other sparse upload of the device.
void first_sparse_upload_row(bench *run);

// `load` is a trial that loads the file, which holds the heap's words.
void cold_file_row(bench *run, int fd, trial load);

// The groups, and their parts.
void bench_open(bench *run);
void bench_link(bench *run);
void bench_upload(bench *run);
void bench_download(bench *run);
void bench_frames_job(bench *run);
void bench_tiles_job(bench *run);
void bench_arrays_job(bench *run);
void bench_upload_job(bench *run);
void bench_download_job(bench *run);
void bench_latency_job(bench *run);
void bench_solver_job(bench *run);
void bench_confined_transfers(bench *run);
void bench_confined_round_trips(bench *run);
void bench_round_trip(bench *run);
void bench_stream(bench *run);
void bench_dispatch(bench *run);
void bench_replay(bench *run);
void bench_sort(bench *run);
void bench_pool(bench *run);
void bench_convert(bench *run);
void bench_shared(bench *run);
void bench_file(bench *run);
void bench_manual(bench *run);
void bench_tracked(bench *run);

#endif
