project('weir', 'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: [
    'buildtype=release', 'debug=true', 'c_std=gnu17', 'warning_level=2', 'werror=true',
    'b_lto=true', 'b_lto_threads=2',
  ])

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DWEIR_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wundef',
  # Callbacks have fixed signatures, and option tables leave most fields at zero.
  '-Wno-unused-parameter', '-Wno-missing-field-initializers',
  language: 'c')

libraries = [
  dependency('threads'),
  dependency('dl'),
  compiler.find_library('m'),
  dependency('expat'),
  dependency('hiredis'),
  dependency('jansson'),
  dependency('libcrypto'),
  dependency('libcurl', version: '>= 7.85'),
  dependency('libmariadb'),
  dependency('libmicrohttpd'),
  dependency('libpcre2-8'),
  dependency('libutf8proc'),
  dependency('libxxhash'),
  dependency('libzstd'),
  dependency('rdkafka'),
  compiler.find_library('snappy', has_headers: 'snappy-c.h'),
  dependency('zlib'),
  # Its pkg-config file asks for C++ flags.
  compiler.find_library('rocksdb', has_headers: 'rocksdb/c.h'),
]
# The sanitizers bring an allocator of their own.
allocator = get_option('b_sanitize') == 'none' ? compiler.find_library('mimalloc') : []

# Each folder adds its files.
sources = []
subdir('runtime')
subdir('operators')
subdir('connectors')
subdir('sql')

engine = declare_dependency(
  link_with: static_library('engine', sources, dependencies: libraries),
  include_directories: '.',
  dependencies: libraries)

subdir('app')
executable('weir', app_sources, dependencies: [engine, allocator], install: true)

install_headers('include/weir/plugin.h', subdir: 'weir')
# A plug-in links to nothing, so there are only flags for the compiler.
import('pkgconfig').generate(
  name: 'weir', description: 'The header for plug-ins of the stream processor weir', subdirs: '.',
  install_dir: get_option('datadir') / 'pkgconfig')

subdir('tests/unit')
subdir('tests/fuzz')
subdir('tests/plugins')
