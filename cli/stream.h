/* Whole reads and writes on a blocking stream socket. Both return 0 or -errno. */
#pragma once

#include <stddef.h>

/* Raises no SIGPIPE. */
int stream_send(int fd, const void *data, size_t size);

/* -ECONNRESET if the stream ends first. */
int stream_receive(int fd, void *data, size_t size);
