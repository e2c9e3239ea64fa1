#!/usr/bin/env bash
# usage: tools/build.sh [build|build-asan|build-tsan|build-fuzz]
# Builds weir in the named folder, or in build-fuzz the fuzz targets. The default, build, is the
# optimized one.
source tools/common.sh

# GCC's instrumentation brings false warnings with it, and makes optimizing slow.
sanitized=(-Db_lto=false -Doptimization=1 -Dwerror=false)

folder=${1:-build}
targets=(weir)
case $folder in
build) options=() ;;
build-asan) options=("-Db_sanitize=address,undefined" "${sanitized[@]}") ;;
build-tsan) options=(-Db_sanitize=thread "${sanitized[@]}" "-Dc_link_args=['$PWD/tools/tsan_c11_threads.c']") ;;
build-fuzz)
    tools/install.sh fuzz
    export CC=clang
    options=("-Db_sanitize=address,undefined" "${sanitized[@]}" -Db_lundef=false
        "-Dc_args=-fsanitize=fuzzer-no-link -fno-sanitize-recover=all")
    targets=(tests/fuzz/fuzz_{checkpoint,decoder,idl,sql})
    ;;
*) die "usage: ./dev build [build|build-asan|build-tsan|build-fuzz]" ;;
esac

tools/install.sh build
say "Building ${targets[*]/#/$folder/}"
[[ -f $folder/build.ninja ]] || meson setup "$folder" "${options[@]}"
ninja -C "$folder" "${targets[@]}"
