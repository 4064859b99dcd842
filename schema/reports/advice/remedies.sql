-- What to do about each finding.
SELECT 'pageable_copies' AS finding,
       'Copy from and to pinned memory, which is faster and lets the call return at once: '
       || 'cudaMallocHost or cudaHostRegister; in PyTorch, pin_memory=True with non_blocking=True.'
       AS remedy
UNION ALL SELECT 'blocking_copies',
       'Use cudaMemcpyAsync with pinned memory, and wait only where the host needs the data.'
UNION ALL SELECT 'synchronization',
       'Synchronize less often, and order streams with cudaStreamWaitEvent. In PyTorch, item(), '
       || 'cpu() and printing a tensor all synchronize: keep results on the GPU and read them '
       || 'every few steps.'
UNION ALL SELECT 'allocation_in_loop',
       'Allocate once and reuse the buffers, or take them from a pool with cudaMallocAsync. '
       || 'In PyTorch, do not call empty_cache() in the loop.'
UNION ALL SELECT 'launch_bound',
       'Launch less: replay the stretch as a CUDA graph, fuse its kernels, or give each more work '
       || 'with a larger batch.'
UNION ALL SELECT 'page_thrashing',
       'Keep the data on one side, move it in bulk with cudaMemPrefetchAsync, or fix its place with '
       || 'cudaMemAdvise. `warpline report unified` names the code that touches it.'
UNION ALL SELECT 'throttling',
       'Check the cooling and the power limit. `warpline report usage --by throttling` says when '
       || 'and why the clocks fell.'
