/* Where to listen, written HOST:PORT, [IPV6]:PORT, or PORT alone for loopback. */
#pragma once
#include "runtime/base/slice.h"
#include "runtime/config/confinement.h"

typedef struct ListenAddress {
    const char *text;   /* As it was written. */
    const char *option; /* What gave it, for messages. */
    Slice host;
    uint16_t port; /* 0 picks a free one. */
} ListenAddress;

/* Borrows both texts, and looks nothing up. */
MUST_CHECK bool listen_address_parse(const char *option, const char *text, ListenAddress *address,
                                     Error *error);
/* Refuses, with ERROR_SQL, one that the confinement, which may be NULL, does not list. That goes
 * for loopback too, where a script could take the port of a service that is away, and hear what
 * its clients send. */
MUST_CHECK bool listen_address_check(const ListenAddress *address, const Confinement *confinement,
                                     Error *error);
/* A socket that listens there and does not block. */
MUST_CHECK bool listen_address_open(const ListenAddress *address, int *listener, Error *error);
