# shellcheck shell=bash
# Port allocation and configuration

is_listening() {
	grep -qs ":$(printf %04X "${1##*:}") 0*:0000 0A" /proc/net/tcp /proc/net/tcp6
}

# generate_settings prints the settings of a new cluster. Its ports are below the kernel's
# ephemeral range, so no other socket is assigned one while its server is stopped.
generate_settings() {
	local name port=$((10000 + RANDOM % 20000))
	for name in KAFKA_{BROKER,SECURE_BROKER,CONTROLLER} HDFS_{NAMENODE,DATANODE0,DATANODE1} SPARK_CONNECT \
		KDC SECURE_HDFS_{NAMENODE0,NAMENODE1,DATANODE} HBASE_{ZOOKEEPER,MASTER,REGIONSERVER} OPENSEARCH_{HTTP,TRANSPORT}; do
		while is_listening $((++port)); do :; done
		case $name in
		SECURE_HDFS_NAMENODE?) echo "$name=localhost:$port" ;; # the host name is part of the Kerberos principal
		*) echo "$name=127.0.0.1:$port" ;;
		esac
	done
	cat <<-END
		KAFKA_CA=$data_directory/kafka/ca.pem
		KAFKA_USER=weir
		KAFKA_PASSWORD=secret-$RANDOM$RANDOM
		HDFS_CONF_DIR=$data_directory/hdfs
		SECURE_HDFS_CONF_DIR=$data_directory/secure-hdfs
		HBASE_CONF_DIR=$data_directory/hbase
	END
}

load_settings() {
	local name value
	while IFS='=' read -r name value; do declare -g "$name=$value"; done <"$data_directory/env"
}

# configure_service SERVICE copies the templates in conf/SERVICE, substituting @DIR@,
# @SETTING@ and @SETTING:PORT@, then generates the service's keys and formats its storage.
configure_service() {
	local directory=$data_directory/$1 file content name value
	[ -e "$directory/configured" ] && return
	rm -rf "$directory"
	mkdir "$directory"
	for file in "$script_directory/conf/$1"/*; do
		content=$(<"$file")
		while IFS='=' read -r name value; do
			content=${content//"@$name@"/"$value"}
			content=${content//"@$name:PORT@"/"${value##*:}"}
		done <"$data_directory/env"
		echo "${content//@DIR@/"$directory"}" >"$directory/${file##*/}"
	done
	(cd "$directory" && "format_${1//-/_}") >"$log_directory/$1-format.log" 2>&1 &
	wait $! || exit_with_error "cannot configure $1: $(tail -n 20 "$log_directory/$1-format.log")"
	touch "$directory/configured"
}

format_kafka() {
	require_command openssl openssl
	local create_certificate=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30)
	"${create_certificate[@]}" -subj /CN=test-ca -keyout ca.key -out ca.pem
	"${create_certificate[@]}" -subj /CN=localhost -keyout broker.key -out broker.pem -CA ca.pem -CAkey ca.key \
		-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,IP:127.0.0.1
	cat broker.key broker.pem >keystore.pem
	exec_kafka kafka.tools.StorageTool format --config server.properties --cluster-id "weir-test-$RANDOM" \
		--add-scram=SCRAM-SHA-{256,512}"=[name=$KAFKA_USER,password=$KAFKA_PASSWORD]"
}

# format_namenode DIRECTORY ignores the site files, which may require a KDC that is not running yet.
format_namenode() (
	mkdir -p webapps/{hdfs,datanode,static} # Hadoop requires these on its class path, even if empty
	exec_hadoop none hdfs.server.namenode.NameNode -Ddfs.namenode.name.dir="file://$PWD/$1" -format -nonInteractive
)

format_hdfs() {
	format_namenode tmp/dfs/name
}

format_secure_hdfs() {
	export_kerberos_variables
	require_command krb5kdc krb5-kdc
	require_command kadmin.local krb5-admin-server
	require_command kinit krb5-user
	kdb5_util create -s -P "$RANDOM$RANDOM"
	local principal
	for principal in weir hdfs/localhost; do
		kadmin.local addprinc -randkey $principal
		kadmin.local ktadd -k "${principal%/*}.keytab" $principal
	done
	format_namenode nn0
	cp -R nn0 nn1
	cp -R nn0 edits
}

format_spark() { mkdir tmp; }
format_hbase() { mkdir tmp; }

# format_opensearch links or copies the installation into the cluster, because the user nobody
# may have no access to the cache.
format_opensearch() {
	mkdir tmp
	rm -rf ../opensearch.conda
	cp -alT "$cache_directory/opensearch/conda" ../opensearch.conda || cp -aT "$cache_directory/opensearch/conda" ../opensearch.conda
}
