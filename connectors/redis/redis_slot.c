#include "connectors/redis/redis_slot.h"

/* CRC-16/XMODEM. Its polynomial is x^16 + x^12 + x^5 + 1, so a byte takes three shifts. */
static uint16_t crc16(Slice bytes) {
    uint16_t crc = 0;
    for (size_t at = 0; at < bytes.length; at++) {
        unsigned quotient = (crc >> 8) ^ (uint8_t)bytes.data[at];
        quotient ^= quotient >> 4;
        crc = (uint16_t)((crc << 8) ^ (quotient << 12) ^ (quotient << 5) ^ quotient);
    }
    return crc;
}

/* What lies between the first { and the next }, if that is anything. Otherwise the whole key. */
static Slice hashed_part(Slice key) {
    const char *opening = key.length == 0 ? NULL : memchr(key.data, '{', key.length);
    if (opening == NULL) {
        return key;
    }
    const Slice rest = slice_skip(key, (size_t)(opening + 1 - key.data));
    const char *closing = memchr(rest.data, '}', rest.length);
    return closing == NULL || closing == rest.data
               ? key
               : (Slice){rest.data, (size_t)(closing - rest.data)};
}

size_t redis_slot_of(Slice key) {
    return crc16(hashed_part(key)) % REDIS_SLOT_COUNT;
}
