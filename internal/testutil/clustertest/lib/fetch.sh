# shellcheck shell=bash
# Package downloads

# fetch_package PACKAGE downloads into $cache_directory/PACKAGE, unless the pinned version is there.
fetch_package() (
	case $1 in
	kafka | hadoop | flume | hbase) pin=$(cksum <"$script_directory/maven/$1.xml") ;;
	spark) pin=$spark_version ;;
	opensearch) pin=$opensearch_version ;;
	*) exit_with_usage ;;
	esac
	is_cached() { grep -qsxF "$pin" "$cache_directory/$1/pin"; }
	is_cached "$1" && exit
	mkdir -p "$cache_directory"
	exec 9>"$cache_directory/$1.lock"
	flock 9
	is_cached "$1" && exit

	local staging_directory=$cache_directory/$1.new log_file=$cache_directory/$1.log
	rm -rf "$staging_directory"
	mkdir "$staging_directory"
	if [ "$1" = spark ]; then
		require_command pip3 "Python with pip"
		pip3 download --no-deps --no-cache-dir --dest "$staging_directory" "pyspark==$pin" >"$log_file" 2>&1 ||
			exit_with_error "cannot download Spark: see $log_file"
		tar -xzf "$staging_directory/pyspark-$pin.tar.gz" -C "$staging_directory" --no-same-owner --strip-components=2 "pyspark-$pin/deps/"{bin,jars}
		rm "$staging_directory/pyspark-$pin.tar.gz"
	elif [ "$1" = opensearch ]; then
		require_command micromamba micromamba
		micromamba create --yes --prefix "$staging_directory/conda" --override-channels --channel conda-forge "opensearch=$pin" openjdk=25 >"$log_file" 2>&1 ||
			exit_with_error "cannot download OpenSearch: see $log_file"
		mkdir "$staging_directory/conda/libexec/opensearch/plugins"
		# Removing the modules that no test uses halves the startup time.
		find "$staging_directory/conda/libexec/opensearch/modules" -mindepth 1 -maxdepth 1 \
			! -name transport-netty4 ! -name ingest-common ! -name lang-painless -exec rm -r {} +
	else
		require_command mvn "Maven 3.10"
		# Packages download in parallel, so each has its own local repository.
		MAVEN_OPTS="${MAVEN_OPTS-} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC" mvn --batch-mode --file "$script_directory/maven/$1.xml" \
			-Dmaven.repo.local="$cache_directory/maven/$1" -DincludeScope=runtime -DoutputDirectory="$staging_directory" \
			org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies >"$log_file" 2>&1 ||
			exit_with_error "cannot download $1: see $log_file"
	fi
	echo "$pin" >"$staging_directory/pin"
	rm -rf "${cache_directory:?}/$1"
	mv "$staging_directory" "$cache_directory/$1"
)
