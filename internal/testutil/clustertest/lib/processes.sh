# shellcheck shell=bash
# Process management

# exec_server PROCESS replaces the calling shell with that server.
exec_server() {
	local log_level=info address_variable=HDFS_${1^^}
	load_settings
	cd "$data_directory"
	case $1 in
	kafka) exec_kafka kafka.Kafka kafka/server.properties ;;
	hbase) exec_hbase org.apache.hadoop.hbase.master.HMaster start ;;
	opensearch) exec_opensearch ;;
	namenode) exec_hadoop hdfs hdfs.server.namenode.NameNode ;;
	kdc) export_kerberos_variables && exec krb5kdc -n ;;
	secure-namenode?) exec_hadoop secure-hdfs hdfs.server.namenode.NameNode \
		-Ddfs.ha.namenode.id="nn${1: -1}" -Ddfs.namenode.name.dir="file://$data_directory/secure-hdfs/nn${1: -1}" ;;
	secure-datanode) exec_hadoop secure-hdfs hdfs.server.datanode.DataNode ;;
	datanode?) exec_hadoop hdfs hdfs.server.datanode.DataNode \
		-Ddfs.datanode.address="${!address_variable}" -Ddfs.datanode.data.dir="$data_directory/hdfs/$1" ;;
	spark)
		SPARK_HOME=$cache_directory/spark SPARK_CONF_DIR=$data_directory/spark SPARK_SCALA_VERSION=2.13 SPARK_LOCAL_IP=127.0.0.1 \
			exec bash "$cache_directory/spark/bin/spark-submit" --driver-memory 2g --driver-java-options "$java_opts" \
			--conf spark.connect.grpc.binding.port="${SPARK_CONNECT##*:}" \
			--class org.apache.spark.sql.connect.service.SparkConnectServer spark-internal
		;;
	esac
}

is_ready() {
	case $1 in
	kafka) grep -q 'Kafka Server started' "$log_directory/$1.log" ;;
	kdc) is_listening "$KDC" ;;
	*namenode*) grep -q 'Leaving safe mode' "$log_directory/$1.log" && grep -q 'Starting services required' "$log_directory/$1.log" ;;
	datanode?) grep -q 'Successfully sent block report' "$log_directory/$1.log" ;;
	secure-datanode) (($(grep -c 'Successfully sent block report' "$log_directory/$1.log") >= 2)) ;;
	spark) is_listening "$SPARK_CONNECT" ;;
	hbase) grep -q 'Master has completed initialization' "$log_directory/$1.log" ;;
	opensearch) grep -q 'indices into cluster_state' "$log_directory/$1.log" && is_listening "$OPENSEARCH_HTTP" ;;
	esac
}

# get_service NAME prints the service that NAME is or belongs to.
get_service() {
	case $1 in
	kafka | spark | hbase | opensearch) echo "$1" ;;
	hdfs | namenode | datanode[01]) echo hdfs ;;
	secure-hdfs | kdc | secure-namenode[01] | secure-datanode) echo secure-hdfs ;;
	*) exit_with_usage ;;
	esac
}

# list_processes NAME prints the processes of a service, or NAME itself if it is a process.
list_processes() {
	case $1 in
	hdfs) echo namenode datanode0 datanode1 ;;
	secure-hdfs) echo kdc secure-namenode0 secure-namenode1 secure-datanode ;;
	*) echo "$1" ;;
	esac
}

# A process holds a lock on its pid file, so a stale file with a reused pid is never trusted.
is_running() {
	[ -e "$data_directory/$1.pid" ] && ! flock --shared --nonblock "$data_directory/$1.pid" true
}

# start_daemon PROCESS COMMAND... runs COMMAND without the caller's session, output and locks.
start_daemon() (
	exec 7>"$data_directory/$1.pid" 8>&- 9>&- </dev/null >"$log_directory/$1.log" 2>&1
	flock 7
	setsid "${@:2}" &
	echo $! >&7
)

# wait_until_ready NAME polls all of NAME's processes, because one may be waiting for
# another that has exited.
wait_until_ready() {
	local deadline=$((SECONDS + timeout_seconds)) process log_file pending_process
	while :; do
		pending_process=
		for process in $(list_processes "$1"); do
			log_file=$log_directory/$process.log
			is_running "$process" || exit_with_error "$process has exited. The end of $log_file:"$'\n'"$(tail -n 20 "$log_file")"
			is_ready "$process" || pending_process=$process
		done
		[ -n "$pending_process" ] || return 0
		((SECONDS < deadline)) || exit_with_error "$pending_process is not ready after $timeout_seconds s: see $log_directory/$pending_process.log"
		sleep 0.3
	done
}

start_processes() {
	local service process
	service=$(get_service "$1")
	exec 9>"$data_directory/$service.lock"
	flock 9
	case $service in
	*hdfs) fetch_package hadoop ;;
	*) fetch_package "$service" ;;
	esac
	configure_service "$service"
	for process in $(list_processes "$1"); do
		is_running "$process" || start_daemon "$process" "$script_path" serve "$process"
		[ "$process" != kdc ] || wait_until_ready kdc # the other processes authenticate at startup
	done
	wait_until_ready "$1"
	[ "$1" != secure-hdfs ] || activate_namenode
}

is_active_namenode() {
	[[ $(grep 'Starting services required for' "$log_directory/$1.log" | tail -n 1) = *'active state' ]]
}

# activate_namenode obtains a Kerberos ticket for the tools, and makes nn0 active if
# neither namenode is.
activate_namenode() {
	export_kerberos_variables
	kinit -k -t "$data_directory/secure-hdfs/weir.keytab" weir
	is_active_namenode secure-namenode0 || is_active_namenode secure-namenode1 || exec_tool secure-haadmin -transitionToActive nn0
}

# stop_processes SIGNAL NAME... sends SIGNAL, and waits until the processes have exited.
stop_processes() {
	local name process
	for name in "${@:2}"; do
		for process in $(list_processes "$name"); do
			is_running "$process" || continue
			kill -s "$1" "$(<"$data_directory/$process.pid")" || true
			flock --shared --wait $timeout_seconds "$data_directory/$process.pid" true || exit_with_error "$process is still running $timeout_seconds s after SIG$1"
		done
	done
}
