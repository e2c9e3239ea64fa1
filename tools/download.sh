#!/usr/bin/env bash
# usage: tools/download.sh venv|node|apicurio|kafka|flink|seaweedfs|mysql|opensearch|hbase
# Prints the folder that holds the download, after fetching it if the cache lacks it.
source tools/common.sh

fetch_venv() {
    tools/install.sh python
    say "Installing the Python packages of tools/downloads/requirements.txt into $1"
    # The distribution's interpreter comes first: it is the one that tools/install.sh vouches for.
    PATH=/usr/bin:$PATH python3 -m venv "$1"
    "$1/bin/pip" install --quiet -r tools/downloads/requirements.txt
}

fetch_node() {
    tools/install.sh lint
    say "Installing the JavaScript checkers of tools/downloads/package.json into $1"
    mkdir "$1"
    cp tools/downloads/package{,-lock}.json "$1"
    npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel=error
}

copy_jars() {
    local pom=$1 folder=$2
    tools/install.sh java
    mvn --quiet --batch-mode --file "$pom" \
        org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
        -DincludeScope=runtime -DoutputDirectory="$folder"
}

fetch_apicurio() {
    say "Downloading the Apicurio schema registry into $1"
    tools/install.sh java
    mvn --quiet --batch-mode org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
        -Dartifact="$(<tools/downloads/apicurio.txt)" -DoutputDirectory="$1"
    tar --extract --file "$1"/*.tar.gz --directory "$1"
    rm "$1"/*.tar.gz
}

fetch_kafka() {
    say "Downloading the Kafka broker's jars into $1"
    copy_jars tools/downloads/kafka.pom.xml "$1"
}

fetch_hbase() {
    say "Downloading HBase's jars into $1"
    copy_jars tools/downloads/hbase.pom.xml "$1"
}

fetch_flink() {
    say "Downloading Apache Flink and its Kafka connector into $1"
    tools/python.sh -m pip install --quiet --no-deps --no-compile --target "$1/package" \
        -r tools/downloads/flink.txt
    mv "$1"/package/pyflink/lib/*.jar "$1"
    rm -r "$1/package"
    copy_jars tools/downloads/flink-connectors.pom.xml "$1"
}

install_from_conda_forge() {
    local pins=$1 folder=$2
    command -v micromamba >/dev/null || die "install micromamba, which fetches from conda-forge"
    micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge \
        --file "$pins" "${@:3}"
}

fetch_seaweedfs() {
    say "Installing conda-forge's SeaweedFS into $1"
    install_from_conda_forge tools/downloads/seaweedfs.txt "$1"
}

fetch_mysql() {
    say "Installing conda-forge's MySQL into $1"
    install_from_conda_forge tools/downloads/mysql.txt "$1"
}

fetch_opensearch() {
    tools/install.sh java
    say "Installing conda-forge's OpenSearch into $1"
    # It runs on the system's Java: the one that it would bring is too new for it.
    install_from_conda_forge tools/downloads/opensearch.txt "$1" --no-deps
}

name=${1:-}
case $name in
venv) pins=(requirements.txt) ;;
node) pins=(package.json package-lock.json) ;;
apicurio) pins=(apicurio.txt) ;;
kafka) pins=(kafka.pom.xml) ;;
hbase) pins=(hbase.pom.xml) ;;
opensearch) pins=(opensearch.txt) ;;
flink) pins=(flink.txt flink-connectors.pom.xml) ;;
seaweedfs) pins=(seaweedfs.txt) ;;
mysql) pins=(mysql.txt) ;;
*) die "usage: tools/download.sh venv|node|apicurio|kafka|flink|seaweedfs|mysql|opensearch|hbase" ;;
esac

# The folder is named after its pins, so checkouts of different ages never disturb each other.
folder=$WEIR_CACHE/$name-$(cd tools/downloads && cat "${pins[@]}" | sha256sum | cut -c 1-12)
if [[ ! -e $folder/.complete ]]; then
    mkdir -p "$WEIR_CACHE"
    exec {lock}>"$folder.lock"
    flock "$lock"
    if [[ ! -e $folder/.complete ]]; then
        rm -rf "$folder"
        "fetch_$name" "$folder" >&2
        touch "$folder/.complete"
    fi
fi
echo "$folder"
