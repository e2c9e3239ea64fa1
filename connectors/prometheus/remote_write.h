/* Sends samples by version 1.0 of the remote-write protocol. */
#pragma once
#include "connectors/outbox/store_type.h"

extern const StoreType remote_write_store;
