/* The hash slot of a key, by which a cluster divides keys among its nodes. */
#pragma once
#include "runtime/base/slice.h"

#define REDIS_SLOT_COUNT 16384

size_t redis_slot_of(Slice key);
