#pragma once
#include "runtime/io/connector.h"

extern const Connector http_sink_connector;
