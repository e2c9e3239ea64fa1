#!/usr/bin/env bash
# usage: tools/lint.sh [PATH...]
# Runs every check, even after one has failed. Paths narrow the checks that go file by file.
source tools/common.sh

paths=("$@")
failed=()

# The files that match a regular expression, tracked or new, each ended by a zero byte.
files() {
    local file
    while IFS= read -r -d '' file; do
        if [[ $file =~ $1 && -f $file ]]; then printf '%s\0' "$file"; fi
    done < <(git ls-files -z --cached --others --exclude-standard -- "${paths[@]}")
}

on_files() {
    files "$1" | xargs -0 --no-run-if-empty "${@:2}"
}

tidy() {
    # The compile commands come from the build, and hold options that only GCC knows.
    tools/build.sh &&
        on_files '\.c$' -n 1 -P "$(nproc)" clang-tidy -p build --quiet \
            --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-lto 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

check_types_of_console() {
    find app/console/web -name '*.js' -print0 -o -name '*.d.ts' -print0 |
        xargs -0 "$node_modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --skipLibCheck \
            --target es2023 --module es2022 --moduleResolution bundler --allowUmdGlobalAccess \
            --baseUrl "$node_modules" --typeRoots "$node_modules/@types" \
            --types codemirror
}

check() {
    say "$1"
    "${@:2}" || failed+=("$1")
}

tools/install.sh lint
git rev-parse --git-dir >/dev/null || die "lint finds its files with git, so it needs a git checkout"

node_modules=$(tools/download.sh node)/node_modules

check clang-format on_files '\.([ch]|cpp)$' clang-format --dry-run --Werror
check includes on_files '\.[ch]$' tools/python.sh -m tools.check_includes
check "ruff check" on_files '\.py$' tools/python.sh -m ruff check --quiet
check "ruff format" on_files '\.py$' tools/python.sh -m ruff format --quiet --diff
check mypy tools/python.sh -m mypy --no-error-summary
check shellcheck on_files '(\.sh|^dev|^\.ci/run)$' shellcheck --external-sources
check prettier on_files '\.(c?js|ts|css|html)$' "$node_modules/.bin/prettier" --print-width 100 \
    --log-level warn --check
check eslint on_files '\.c?js$' env NODE_PATH="$node_modules" "$node_modules/.bin/eslint" \
    --config app/console/eslint.config.cjs --max-warnings 0
check tsc check_types_of_console
check clang-tidy tidy

((${#failed[@]} == 0)) || die "lint failed: ${failed[*]}"
say "Lint is clean"
