/* What a connector implements, and the table that it is handed. */
#pragma once
#include "runtime/config/options.h"
#include "runtime/config/settings.h"
#include "runtime/types/type.h"

typedef struct Connector Connector;
typedef struct SourceType SourceType;
typedef struct SinkType SinkType;
typedef struct LookupType LookupType;

typedef enum TableUse {
    TABLE_SOURCE,
    TABLE_SINK,
    TABLE_LOOKUP,
} TableUse;

/* What a table gives as a source, and takes as a sink. */
typedef enum TableChangelog {
    CHANGELOG_INSERTS,
    CHANGELOG_RETRACTIONS, /* A retraction repeats the whole row. */
    /* An addition replaces the row with its primary key, and a deletion may have only the key. */
    CHANGELOG_UPSERTS,
} TableChangelog;

typedef struct MetadataField MetadataField;

/* A declared table with its options bound. It lives in the plan's arena. */
typedef struct Table {
    const char *name;
    const Connector *connector;
    void *config;              /* Only the connector's check() may change it. */
    const Type *row;           /* The physical columns: neither computed nor metadata. */
    const size_t *primary_key; /* Indexes into `row`. */
    size_t primary_key_count;
    SqlPosition position;
    const size_t *partition_keys; /* Indexes into `row`, in the order of PARTITIONED BY. */
    size_t partition_key_count;
    /* May be NULL. Options that are marked as paths have been checked against it. */
    const Confinement *confinement;
    const Settings *settings; /* The job's. */
    /* The connector's check() may set these two. */
    TableChangelog changelog;
    const MetadataField *metadata; /* At first the connector's, to which a format's may be added. */
} Table;

typedef struct Vector Vector;

/* Tells a source which partitions it may skip, since the job would drop all their rows. */
typedef struct PartitionFilter {
    /* `values` has one row, and a vector per partition key. Any thread may call it. */
    bool (*may_match)(const void *context, const Vector *values);
    const void *context;
} PartitionFilter;

struct MetadataField {
    const char *name;
    const Type *type; /* The planner casts to and from the declared type. */
    bool is_writable;
    const char *help;
};

/* INSERT OVERWRITE: the job's rows replace others, and only once the job has finished. */
typedef struct Overwrite {
    /* By partition key: the one row that the PARTITION clause gives it, or NULL. */
    const Vector *const *partition;
} Overwrite;

/* What a job reads of a table, or writes to it. A batch has one column per field of `row`, then one
 * per metadata field. */
typedef struct TableAccess {
    const Table *table;
    /* For reading, the table's row less the fields that nothing uses, nested ones too; the rest
     * keep their names and their order. For writing, the table's row. */
    const Type *row;
    const size_t *metadata; /* Indexes into the table's `metadata`. */
    size_t metadata_count;
    const PartitionFilter *partition_filter; /* May be NULL. */
    const Overwrite *overwrite;              /* NULL unless it is one. */
} TableAccess;

struct Connector {
    const char *name;
    const char *help;
    const Option *options;
    size_t config_size;
    const MetadataField *metadata; /* Ends with an all-zero row. May be NULL. */
    /* Refuses, with ERROR_SQL, what the option table cannot, and may keep what it derives in the
     * config. Connects to nothing. May be NULL. */
    MUST_CHECK bool (*check)(Arena *arena, Table *table, TableUse use, Error *error);
    /* What the table reads or writes, such as `kafka topic clicks`. It holds no secret, and nothing
     * that may change while the data stays the same, since state is named by it. May be NULL if the
     * table stands for nothing outside the job. */
    const char *(*location)(Arena *arena, const Table *table);
    /* Its sources and sinks queue records, and share a part of the memory limit for that. */
    bool has_queues;
    /* Each is NULL if the connector cannot be used that way. */
    const SourceType *source;
    const SinkType *sink;
    const LookupType *lookup;
};
