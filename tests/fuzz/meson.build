# Only `./dev build build-fuzz` can link these. Any other build lists them, so that lint sees them.
has_fuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')

foreach name : ['fuzz_checkpoint', 'fuzz_decoder', 'fuzz_idl', 'fuzz_sql']
  if has_fuzzer
    executable(name, name + '.c', dependencies: engine, link_args: '-fsanitize=fuzzer')
  else
    static_library(name, name + '.c', dependencies: engine, build_by_default: false)
  endif
endforeach
