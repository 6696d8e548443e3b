# shellcheck shell=bash
# Launchers. Each exec_ function replaces the calling shell, so that signals reach the JVM.

exec_jvm() {
	# shellcheck disable=SC2086 # a list of flags
	exec "$java_command" -Xmx1g $java_opts "$@"
}

exec_kafka() {
	fetch_package kafka
	exec_jvm -cp "$cache_directory/kafka/*" -Dorg.slf4j.simpleLogger.defaultLogLevel="${log_level:-warn}" \
		-Dorg.slf4j.simpleLogger.showDateTime=true "$@"
}

export_kerberos_variables() {
	local directory=$data_directory/secure-hdfs
	export PATH=$PATH:/usr/sbin KRB5_CONFIG=$directory/krb5.conf KRB5_KDC_PROFILE=$directory/kdc.conf KRB5CCNAME=FILE:$directory/weir.ccache
}

# exec_hadoop SERVICE CLASS ARGUMENT...
exec_hadoop() {
	fetch_package hadoop
	export_kerberos_variables
	exec_jvm -cp "$data_directory/$1:$cache_directory/hadoop/*" -Djava.security.krb5.conf="$KRB5_CONFIG" \
		-Dlog4j.configuration="file:$script_directory/conf/log4j.properties" -Dlog.level="${log_level:-warn}" \
		"org.apache.hadoop.$2" "${@:3}"
}

exec_flume() {
	fetch_package flume
	exec_jvm -cp "$cache_directory/flume/*" "$@"
}

exec_hbase() {
	exec_jvm -cp "$data_directory/hbase:$cache_directory/hbase/*" -Dlog4j.configuration="file:$script_directory/conf/log4j.properties" -Dlog.level="$log_level" \
		--add-opens=java.base/{java.nio,sun.nio.ch,java.lang,java.lang.reflect,jdk.internal.misc}=ALL-UNNAMED "$@"
}

# exec_opensearch uses the JDK of its conda environment. OpenSearch refuses to run as root.
exec_opensearch() {
	local conda_prefix=$data_directory/opensearch.conda directory=$data_directory/opensearch drop_privileges=()
	if ((EUID == 0)); then
		drop_privileges=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
		chown -R nobody "$directory"
		"${drop_privileges[@]}" test -w "$directory" || exit_with_error "OpenSearch runs as the user nobody, who cannot write to $directory: choose another CLUSTER_DIR"
	fi
	OPENSEARCH_JAVA_HOME=$conda_prefix/lib/jvm OPENSEARCH_PATH_CONF=$directory OPENSEARCH_TMPDIR=$directory/tmp \
		OPENSEARCH_JAVA_OPTS="-Xmx1g $java_opts" exec "${drop_privileges[@]}" bash "$conda_prefix/libexec/opensearch/bin/opensearch"
}

exec_tool() {
	local name=$1 tools_package=org.apache.kafka.tools
	shift
	case $name in
	kafka-topics) exec_kafka $tools_package.TopicCommand "$@" ;;
	kafka-configs) exec_kafka $tools_package.ConfigCommand "$@" ;;
	kafka-acls) exec_kafka $tools_package.AclCommand "$@" ;;
	kafka-consumer-groups) exec_kafka $tools_package.consumer.group.ConsumerGroupCommand "$@" ;;
	kafka-get-offsets) exec_kafka $tools_package.GetOffsetShell "$@" ;;
	kafka-producer-perf-test) exec_kafka $tools_package.ProducerPerformance "$@" ;;
	kafka-console-consumer) exec_kafka $tools_package.consumer.ConsoleConsumer "$@" ;;
	kafka-console-producer) exec_kafka $tools_package.ConsoleProducer "$@" ;;
	dfs) exec_hadoop hdfs fs.FsShell "$@" ;;
	dfsadmin) exec_hadoop hdfs hdfs.tools.DFSAdmin "$@" ;;
	secure-dfs) exec_hadoop secure-hdfs fs.FsShell "$@" ;;
	secure-haadmin) exec_hadoop secure-hdfs hdfs.tools.DFSHAAdmin "$@" ;;
	flume-agent) exec_flume org.apache.flume.node.Application "$@" ;;
	flume-avro-client) exec_flume org.apache.flume.client.avro.AvroCLIClient "$@" ;;
	*) exit_with_usage ;;
	esac
}
