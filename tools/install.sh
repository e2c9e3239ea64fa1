#!/usr/bin/env bash
# usage: tools/install.sh GROUP...
# Makes sure that the system packages of the groups (build, python, java, services, s3, logs,
# thrift, metrics, beacons, serving, browser, lint, fuzz) are there.
source tools/common.sh

POLICY=/usr/sbin/policy-rc.d

# Each row: group, Debian package, and how to tell on another system that its equivalent is there.
# "any" is a program that counts on Debian too, whichever package has brought it.
requirements() {
    cat <<'TABLE'
build     build-essential       program cc
build     meson                 program meson
build     ninja-build           program ninja
build     pkg-config            program pkg-config
build     librdkafka-dev        library rdkafka
build     librocksdb-dev        library rocksdb
build     libhiredis-dev        library hiredis
build     libmicrohttpd-dev     library libmicrohttpd
build     libjansson-dev        library jansson
build     libmariadb-dev        library libmariadb
build     libpcre2-dev          library libpcre2-8
build     libutf8proc-dev       library libutf8proc
build     libxxhash-dev         library libxxhash
build     zlib1g-dev            library zlib
build     libzstd-dev           library libzstd
build     libssl-dev            library openssl
build     libcurl4-openssl-dev  library libcurl
build     libexpat1-dev         library expat
build     libsnappy-dev         header  snappy-c.h
build     libmimalloc-dev       header  mimalloc.h
build     libcmocka-dev         library cmocka
build     libjs-codemirror      file    /usr/share/javascript/codemirror/lib/codemirror.js
build     libjs-chart.js        file    /usr/share/javascript/chart.js/chart.min.js
build     tzdata                file    /usr/share/zoneinfo/UTC
python    python3-venv          program python3
java      default-jdk-headless  program javac
java      maven                 program mvn
services  openssl               program openssl
services  redis-server          program redis-server
services  mariadb-server        program mariadbd
logs      nginx-light           program nginx
logs      rsyslog               program rsyslogd
logs      rsyslog-kafka         program rsyslogd
thrift    thrift-compiler       program thrift
metrics   prometheus            program promtool
metrics   prometheus-alertmanager program prometheus-alertmanager
beacons   curl                  any     curl
beacons   wrk                   program wrk
serving   curl                  any     curl
browser   chromium              any     chromium
browser   fonts-inter           program fc-list
browser   fonts-jetbrains-mono  program fc-list
lint      git                   program git
lint      clang-format          program clang-format
lint      clang-tidy            program clang-tidy
lint      npm                   any     npm
lint      shellcheck            program shellcheck
fuzz      clang                 program clang
fuzz      libclang-rt-dev       program clang
fuzz      llvm                  program llvm-symbolizer
TABLE
}

is_debian_12() {
    grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

is_present() {
    local package=$1 kind=$2 name=$3
    if is_debian_12 && [[ $kind != any ]]; then
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]]
        return
    fi
    case $kind in
    program | any) PATH=$PATH:/usr/sbin command -v "$name" >/dev/null ;;
    library) pkg-config --exists "$name" 2>/dev/null ;;
    header) cc -E -include "$name" -x c /dev/null >/dev/null 2>&1 ;;
    file) [[ -e $name ]] ;;
    esac
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Debian starts a server as it installs it, and again at each boot, but ./dev up runs its own copies.
# A policy that the administrator has set is left alone, as is a server that was there before.
forbid_starting_servers() {
    [[ ! -e $POLICY ]] || return 0
    trap 'as_root rm -f "$POLICY"' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin "$POLICY"
}

disable_new_servers() {
    local package
    for package in "$@"; do
        case $package in
        redis-server) as_root update-rc.d redis-server disable ;;
        mariadb-server) as_root update-rc.d mariadb disable ;;
        nginx-light) as_root update-rc.d nginx disable ;;
        prometheus*) as_root update-rc.d "$package" disable ;;
        rsyslog) as_root env DPKG_MAINTSCRIPT_PACKAGE=rsyslog deb-systemd-helper disable rsyslog.service ;;
        esac
    done
}

# Debian has neither SeaweedFS nor micromamba, with which tools/download.sh fetches it.
if [[ " $* " == *" s3 "* ]]; then
    command -v micromamba >/dev/null || die "install micromamba, which fetches SeaweedFS"
fi

missing=()
while read -r group package kind name; do
    if [[ " $* " == *" $group "* ]] && ! is_present "$package" "$kind" "$name"; then
        missing+=("$package")
    fi
done < <(requirements)

((${#missing[@]} > 0)) || exit 0
is_debian_12 || die "install this system's equivalents of these Debian packages: ${missing[*]}"
((EUID == 0)) || command -v sudo >/dev/null || die "run as root: apt-get install ${missing[*]}"

say "Installing with apt: ${missing[*]}"
{
    forbid_starting_servers
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}"
    disable_new_servers "${missing[@]}"
} >&2
