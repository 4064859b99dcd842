executable('load', 'load.c', dependencies: proto_dep)
