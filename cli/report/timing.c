/* The reports on where time goes. */
#include "cli/report/report.h"

#define NO_WORK "nothing was recorded on a GPU"
#define NO_KERNEL "no kernel was recorded"
#define NO_LAUNCH "no launch call was recorded"
#define NO_RANGE "no NVTX range was recorded"

const struct report timing_reports[] = {
    {"summary", "Where a job's time went: compute, collectives, copies, idle",
     .tables =
         {
             {"process", .query = "summary_by_process", .empty = NO_WORK,
              .last_shown = "idle_of_span"},
             {"job", .query = "summary_by_job", .empty = NO_WORK, .last_shown = "idle_of_span"},
         }},
    {"kernels", "GPU time by kernel",
     .tables =
         {
             {"name", .query = "kernels_by_name", .rollup_query = "kernels_by_name_rollup",
              .empty = NO_KERNEL, .last_shown = "kernel"},
             {"shape", .query = "kernels_by_shape", .empty = NO_KERNEL, .last_shown = "kernel"},
         }},
    {"gaps", "The longest idle gaps, and what the host was doing",
     .tables = {{.query = "gaps",
                 .empty = "no process left a GPU idle between two pieces of work",
                 .last_shown = "nvtx"}}},
    {"launches", "Call, queue and run time by kernel; is the job launch-bound",
     .tables =
         {
             {"kernel", "Mean times of a launch", "launches_by_kernel", NO_LAUNCH,
              .needs_calls = true},
             {"process", "Does the GPU wait for launches?", "launches_by_process", NO_LAUNCH,
              .needs_calls = true, .usual = true, .last_shown = "verdict"},
         }},
    {"api", "Host time by CUDA call",
     .tables = {{.query = "api", .empty = "no CUDA call was recorded", .needs_calls = true}}},
    {"nvtx", "GPU time by the NVTX range that launched the work",
     .tables =
         {
             {"label", .query = "nvtx_by_label", .empty = NO_RANGE, .needs_calls = true},
             {"name", .query = "nvtx_by_name", .empty = NO_RANGE, .needs_calls = true},
         }},
    {"overlap", "NCCL time that compute does not hide",
     .tables = {{.query = "overlap",
                 .empty = "no NCCL kernel was recorded",
                 .last_shown = "span_share"}}},
    {0},
};
