#pragma once
#include "connectors/outbox/store_type.h"

extern const StoreType redis_store;
