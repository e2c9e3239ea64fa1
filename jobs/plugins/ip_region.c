/* A scalar function: the region of an IPv4 address, or NULL if it is in none. It reads its table
 * from a job setting once, and all threads then share that. */
#include <weir/plugin.h>

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    KNOWN,
    UNKNOWN
}; /* As in `.counters`. */

typedef struct Network {
    uint32_t address;
    uint32_t mask;
    char region[32];
} Network;

typedef struct Networks {
    size_t count;
    Network items[];
} Networks;

static bool parse_address(WeirBytes text, uint32_t *address) {
    char terminated[INET_ADDRSTRLEN] = "";
    struct in_addr parsed;
    if (text.length >= sizeof(terminated) || memchr(text.data, '\0', text.length) != NULL) {
        return false;
    }
    memcpy(terminated, text.data, text.length);
    if (inet_pton(AF_INET, terminated, &parsed) != 1) {
        return false;
    }
    *address = ntohl(parsed.s_addr);
    return true;
}

/* Reads "192.0.2.0/24=europe", and moves *text past it and its comma. */
static bool parse_network(const char **text, Network *network) {
    char address[INET_ADDRSTRLEN];
    char bits_text[3];
    int length = 0;
    if (sscanf(*text, " %15[0-9.]/%2[0-9]=%31[^, \n] %n", address, bits_text, network->region,
               &length) != 3) {
        return false;
    }
    const long bits = strtol(bits_text, NULL, 10);
    network->mask = bits == 0 || bits > 32 ? 0 : UINT32_MAX << (32 - bits);
    *text += length + ((*text)[length] == ',');
    return bits <= 32 && parse_address(weir_text(address), &network->address);
}

static void load_networks(WeirCall *call) {
    const char *text = weir_setting(call, "ip-regions");
    if (text == NULL) {
        weir_fail(call, 0, "SET 'pipeline.global-job-parameters.ip-regions' is missing");
        return;
    }
    Networks *networks = calloc(1, sizeof(Networks) + (strlen(text) / 8 + 1) * sizeof(Network));
    while (*text != '\0') {
        const char *start = text;
        if (!parse_network(&text, &networks->items[networks->count++])) {
            weir_fail(call, 0, "expected a network like 192.0.2.0/24=europe at \"%s\"", start);
            free(networks);
            return;
        }
    }
    weir_log(call, "%zu networks", networks->count);
    call->context = networks;
}

/* The narrowest that has the address. */
static const Network *find_network(const Networks *networks, uint32_t address) {
    const Network *best = NULL;
    for (size_t i = 0; i < networks->count; i++) {
        const Network *network = &networks->items[i];
        if (((address ^ network->address) & network->mask) == 0 &&
            (best == NULL || network->mask > best->mask)) {
            best = network;
        }
    }
    return best;
}

static void find_regions(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        uint32_t address = 0;
        if (!parse_address(call->args[0].bytes[row], &address)) {
            weir_fail(call, row, "not an IPv4 address");
            continue;
        }
        const Network *network = find_network(call->context, address);
        call->counters[network != NULL ? KNOWN : UNKNOWN]++;
        if (network == NULL) {
            call->result->nulls[row] = 1;
        } else {
            /* The context lasts as long as the job, so its text needs no copy. */
            call->result->bytes[row] = weir_text(network->region);
        }
    }
}

WEIR_EXPORT const WeirFunction ip_region = {
    .abi = WEIR_ABI,
    .kind = WEIR_SCALAR,
    .parameters = "ip STRING",
    .returns = "STRING",
    .counters = "known_addresses, unknown_addresses",
    .open = load_networks,
    .close = free,
    .process = find_regions,
};
