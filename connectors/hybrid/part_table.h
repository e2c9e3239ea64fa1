/* What a part's table has of the hybrid table's metadata. */
#pragma once
#include "connectors/hybrid/hybrid.h"

/* `fields` ends with an all-zero row, and may be NULL. NULL if the key is not among them. */
const MetadataField *metadata_find(const MetadataField *fields, const char *key);
/* The column that is declared for this metadata, or NULL. */
const HybridColumn *hybrid_metadata_column(const HybridConfig *config, const char *key);
