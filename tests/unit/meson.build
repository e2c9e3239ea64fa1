cmocka = dependency('cmocka', required: false, disabler: true)

unit_tests = [
  'archive_waits',
  'byte_scan',
  'cgroup_limit',
  'cold_state',
  'compression',
  'data',
  'disk_cursor',
  'kafka_properties',
  'expr',
  'ordered_state',
  'updating_windows',
  'lookup_cache',
  'metrics',
  'formats',
  'json_decoder',
  'json_groups',
  'restart_policy',
  's3_address',
  'source_run',
  'sql_mutations',
  'state',
  'team',
  'text_search',
  'numbers',
  'time',
]

foreach name : unit_tests
  program = executable('test_' + name, 'test_' + name + '.c',
                       dependencies: [engine, cmocka], build_by_default: false)
  test(name, program, timeout: 120)
  if name in ['formats', 'json_decoder', 'json_groups']
    test(name + '_portable', program, env: {'GLIBC_TUNABLES': 'glibc.cpu.hwcaps=-AVX2'},
         timeout: 120)
  endif
endforeach
