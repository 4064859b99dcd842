/*
 * The agent as an NVTX tool.
 *
 * It takes NVTX calls itself, not through CUPTI: that is cheaper, tells a push from a range, and
 * works before CUDA starts and while another profiler has CUPTI.
 */
#pragma once

#include <nvtx3/nvToolsExt.h>
#include <stdbool.h>

/* Attaches to one library's copy of NVTX. */
bool nvtx_attach(NvtxGetExportTableFunc_t get_export_table);

/* Names the agent in NVTX_INJECTION64_PATH, unless another tool is named there. */
void nvtx_offer_agent(void);
