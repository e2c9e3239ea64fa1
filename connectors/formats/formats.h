/* The record formats that weir brings. */
#pragma once
#include "runtime/io/format.h"

extern const Format json_format;
extern const Format csv_format;
extern const Format raw_format;
extern const Format regex_format;
extern const Format avro_format;
extern const Format avro_confluent_format;
extern const Format debezium_avro_format;
extern const Format thrift_format;
extern const Format canal_format;
extern const Format debezium_format;
extern const Format maxwell_format;
