#include "collectord/systemd.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/unix_socket.h"

#define NOTICE_MAX_SIZE 512

static void send_notice(const char *path, const char *notice)
{
    struct sockaddr_un address;

    if (unix_socket_address(&address, path) < 0)
        return;
    if (path[0] == '@') /* the abstract namespace */
        address.sun_path[0] = '\0';

    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return;
    sendto(fd, notice, strlen(notice), MSG_NOSIGNAL, (struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + strlen(path));
    close(fd);
}

void systemd_notify(const char *format, ...)
{
    const char *path = getenv("NOTIFY_SOCKET");
    char notice[NOTICE_MAX_SIZE];
    va_list arguments;

    if (!path)
        return;
    va_start(arguments, format);
    vsnprintf(notice, sizeof(notice), format, arguments);
    va_end(arguments);
    send_notice(path, notice);
}

/* 0 unless the variable holds a positive number. */
static int64_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    char *end = NULL;
    int64_t number = text ? strtoll(text, &end, 10) : 0;

    return number > 0 && !*end ? number : 0;
}

int64_t systemd_watchdog_ns(void)
{
    int64_t us = number_in("WATCHDOG_USEC");

    if (getenv("WATCHDOG_PID") && number_in("WATCHDOG_PID") != getpid())
        return 0;
    return us <= INT64_MAX / NS_PER_US ? us * NS_PER_US : 0;
}

int64_t systemd_passed_fds(void)
{
    return number_in("LISTEN_PID") == getpid() ? number_in("LISTEN_FDS") : 0;
}
