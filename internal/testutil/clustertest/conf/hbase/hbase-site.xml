<configuration>
  <property><name>hbase.rootdir</name><value>file://@DIR@/root</value></property>
  <property><name>hbase.tmp.dir</name><value>@DIR@/tmp</value></property>
  <property><name>hbase.zookeeper.quorum</name><value>127.0.0.1</value></property>
  <property><name>hbase.zookeeper.property.clientPort</name><value>@HBASE_ZOOKEEPER:PORT@</value></property>
  <property><name>hbase.master.hostname</name><value>localhost</value></property>
  <property><name>hbase.master.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.master.port</name><value>@HBASE_MASTER:PORT@</value></property>
  <property><name>hbase.master.info.port</name><value>-1</value></property>
  <property><name>hbase.unsafe.regionserver.hostname</name><value>localhost</value></property>
  <property><name>hbase.regionserver.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.regionserver.port</name><value>@HBASE_REGIONSERVER:PORT@</value></property>
  <property><name>hbase.regionserver.info.port</name><value>-1</value></property>
  <!-- Without these, a kill loses the end of the write-ahead log on a local disk. -->
  <property><name>fs.file.impl</name><value>org.apache.hadoop.fs.RawLocalFileSystem</value></property>
  <property><name>hbase.wal.provider</name><value>filesystem</value></property>
  <property><name>hbase.unsafe.stream.capability.enforce</name><value>false</value></property>
  <!-- A restart waits for the killed server's sessions to expire. -->
  <property><name>hbase.zookeeper.property.tickTime</name><value>500</value></property>
  <property><name>zookeeper.session.timeout.localHBaseCluster</name><value>6000</value></property>
  <property><name>hbase.master.wait.on.regionservers.timeout</name><value>100</value></property>
  <property><name>hbase.master.wait.on.regionservers.interval</name><value>100</value></property>
  <property><name>hbase.regionserver.msginterval</name><value>500</value></property>
</configuration>
