<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://@HDFS_NAMENODE@</value></property>
  <property><name>hadoop.tmp.dir</name><value>@DIR@/tmp</value></property>
  <property><name>ipc.client.connect.retry.interval</name><value>200</value></property>
</configuration>
