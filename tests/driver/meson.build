# Stand-ins for the driver's libraries. A test puts this folder on LD_LIBRARY_PATH.
shared_library('cuda', 'libcuda.c', soversion: '1', include_directories: root_include,
               dependencies: [cuda_headers_dep, dl_dep])
shared_library('nvidia-ml', 'libnvidia-ml.c', soversion: '1', include_directories: root_include)
