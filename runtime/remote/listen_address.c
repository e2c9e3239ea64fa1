#include "runtime/remote/listen_address.h"

#include "runtime/base/arena.h"
#include "runtime/types/number_text.h"

#include <netdb.h>
#include <unistd.h>

bool listen_address_parse(const char *option, const char *text, ListenAddress *address,
                          Error *error) {
    const char *colon = strrchr(text, ':');
    Slice host = {text, colon == NULL ? 0 : (size_t)(colon - text)};
    if (host.length > 2 && host.data[0] == '[') {
        host = (Slice){host.data + 1, host.length - 2};
    }
    int64_t port = 0;
    if (!integer_parse(slice_of(colon == NULL ? text : colon + 1), &port) || port < 0 ||
        port > UINT16_MAX) {
        return error_set(error, ERROR_SQL, "%s takes HOST:PORT, not '%s'", option, text);
    }
    *address =
        (ListenAddress){text, option, host.length == 0 ? SLICE("127.0.0.1") : host, (uint16_t)port};
    return true;
}

bool listen_address_check(const ListenAddress *address, const Confinement *confinement,
                          Error *error) {
    if (confinement == NULL) {
        return true;
    }
    for (size_t i = 0; i < confinement->listen_addresses.count; i++) {
        ListenAddress allowed;
        TRY(listen_address_parse("--job-listen", confinement->listen_addresses.items[i], &allowed,
                                 error));
        if (slice_equal(allowed.host, address->host) && allowed.port == address->port) {
            return true;
        }
    }
    error_set(error, ERROR_SQL, "this server does not allow jobs to listen on %s", address->text);
    return error_hint(error, "Its --job-listen names the addresses that it allows.");
}

static bool resolve(const ListenAddress *address, struct addrinfo **found, Error *error) {
    Arena arena = {0};
    const int status =
        getaddrinfo(arena_string(&arena, address->host), arena_printf(&arena, "%u", address->port),
                    &(struct addrinfo){.ai_socktype = SOCK_STREAM}, found);
    arena_free(&arena);
    return status == 0 || error_set(error, ERROR_SQL, "%s %s: %s", address->option, address->text,
                                    gai_strerror(status));
}

bool listen_address_open(const ListenAddress *address, int *listener, Error *error) {
    struct addrinfo *place = NULL;
    TRY(resolve(address, &place, error));
    *listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool is_listening =
        (*listener >= 0 &&
         setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
         bind(*listener, place->ai_addr, place->ai_addrlen) == 0 &&
         listen(*listener, SOMAXCONN) == 0) ||
        error_errno(error, "cannot listen on %s", address->text);
    if (!is_listening && *listener >= 0) {
        close(*listener);
    }
    freeaddrinfo(place);
    return is_listening;
}
