sender_dep = declare_dependency(
    link_with: static_library('sender', 'sender.c', dependencies: proto_dep),
    dependencies: proto_dep)

executable('load', 'load.c', dependencies: sender_dep)
