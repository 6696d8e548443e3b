# The whole pipeline on one machine, for evaluation: nginx -> agent -> Kafka -> two collectors -> HDFS -> Spark.
#     WEIR_PASSWORD=... docker compose -f compose.cluster.yaml up -d
# Requests to http://127.0.0.1:8080 appear at http://127.0.0.1:7180. Nothing is replicated or encrypted.
name: weir-cluster

x-weir: &weir
  build: { context: ../.., dockerfile: deploy/docker/Dockerfile, target: weir }
  environment:
    WEIR_PASSWORD: ${WEIR_PASSWORD:?choose a password for the dashboard}
    WEIR_WAREHOUSE: hdfs://namenode:8020/weir
    HADOOP_USER_NAME: hadoop
  depends_on: [kafka, datanode]
  # Weir exits if HDFS is not ready when it starts.
  restart: unless-stopped

x-hadoop: &hadoop
  image: apache/hadoop:3.5.0
  environment: &hadoop-settings
    CORE-SITE.XML_fs.defaultFS: hdfs://namenode:8020
    HDFS-SITE.XML_dfs.replication: "1"
    HDFS-SITE.XML_dfs.namenode.name.dir: /data/name
    HDFS-SITE.XML_dfs.datanode.data.dir: /data/blocks

services:
  nginx:
    image: nginx:1.31
    # The image's access log is a symbolic link to standard output, which no other container can read.
    command: [sh, -c, "find /var/log/nginx -name access.log -type l -delete && exec nginx -g 'daemon off;'"]
    ports: ["127.0.0.1:8080:80"]
    volumes: ["logs:/var/log/nginx"]

  agent:
    build: { context: ../.., dockerfile: deploy/docker/Dockerfile, target: weir-agent }
    command: [weir-agent, run, /var/log/nginx/access.log, "--kafka=kafka:9092", --origin=web1]
    volumes: ["logs:/var/log/nginx:ro", "agent:/var/lib/weir"]
    depends_on: [nginx, kafka]
    restart: unless-stopped

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_NUM_PARTITIONS: "4"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]

  collector1:
    <<: *weir
    command: [weir, run, "--from-kafka=kafka:9092"]
    volumes: ["collector1:/var/lib/weir"]

  collector2:
    <<: *weir
    command: [weir, run, "--from-kafka=kafka:9092"]
    volumes: ["collector2:/var/lib/weir"]

  namenode:
    <<: *hadoop
    command: [hdfs, namenode]
    environment:
      <<: *hadoop-settings
      ENSURE_NAMENODE_DIR: /data/name
    volumes: ["namenode:/data"]

  datanode:
    <<: *hadoop
    command: [hdfs, datanode]
    volumes: ["datanode:/data"]
    depends_on: [namenode]

  spark:
    image: apache/spark:4.3.0-scala2.13-java25-python3-ubuntu
    command: [/opt/spark/sbin/start-connect-server.sh, --conf, spark.cleaner.periodicGC.interval=1min]
    environment:
      SPARK_NO_DAEMONIZE: "true"
      HADOOP_USER_NAME: hadoop

  dashboard:
    <<: *weir
    command: [weir, serve, "--engine=spark://spark:15002"]
    ports: ["127.0.0.1:7180:7180"]
    depends_on: [spark, collector1]

volumes: { logs: {}, agent: {}, kafka: {}, collector1: {}, collector2: {}, namenode: {}, datanode: {} }
