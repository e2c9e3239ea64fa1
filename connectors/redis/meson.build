sources += files(
  'redis.c',
  'redis_command.c',
  'redis_connection.c',
  'redis_item.c',
  'redis_key.c',
  'redis_lookup.c',
  'redis_nodes.c',
  'redis_router.c',
  'redis_slot.c',
  'redis_store.c',
  'redis_topology.c',
  'redis_values.c',
)
