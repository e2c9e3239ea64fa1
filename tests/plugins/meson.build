# The tests and the benchmark build plug-ins for themselves. These are listed so that lint sees them.
static_library('plugins',
  files(
    '../../bench/timed_plugins.c',
    '../../jobs/plugins/crawler_detector.c',
    '../../jobs/plugins/ip_region.c',
    '../../jobs/plugins/user_agent.c',
    '../../jobs/plugins/weighted_average.c',
    'aggregates.c',
    'faulty.c',
    'operators.c',
    'values.c',
    'versioned.c',
  ),
  include_directories: '../../include', build_by_default: false)
