sources += files('hybrid.c', 'hybrid_source.c', 'kafka_sequel.c', 'part_access.c', 'part_table.c')
