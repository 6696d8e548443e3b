<configuration>
  <property><name>dfs.replication</name><value>1</value></property>
  <property><name>dfs.heartbeat.interval</name><value>1</value></property>
  <property><name>dfs.namenode.safemode.extension</name><value>0</value></property>

  <property><name>dfs.nameservices</name><value>secure</value></property>
  <property><name>dfs.ha.namenodes.secure</name><value>nn0,nn1</value></property>
  <property><name>dfs.namenode.rpc-address.secure.nn0</name><value>@SECURE_HDFS_NAMENODE0@</value></property>
  <property><name>dfs.namenode.rpc-address.secure.nn1</name><value>@SECURE_HDFS_NAMENODE1@</value></property>
  <property><name>dfs.client.failover.proxy.provider.secure</name><value>org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider</value></property>
  <property><name>dfs.namenode.shared.edits.dir</name><value>file://@DIR@/edits</value></property>
  <property><name>dfs.ha.fencing.methods</name><value>shell(true)</value></property>
  <property><name>dfs.ha.standby.checkpoints</name><value>false</value></property>

  <property><name>dfs.namenode.kerberos.principal</name><value>hdfs/_HOST@WEIR.TEST</value></property>
  <property><name>dfs.namenode.keytab.file</name><value>@DIR@/hdfs.keytab</value></property>
  <property><name>dfs.datanode.kerberos.principal</name><value>hdfs/_HOST@WEIR.TEST</value></property>
  <property><name>dfs.datanode.keytab.file</name><value>@DIR@/hdfs.keytab</value></property>
  <property><name>dfs.block.access.token.enable</name><value>true</value></property>
  <property><name>dfs.data.transfer.protection</name><value>privacy</value></property>
  <property><name>dfs.encrypt.data.transfer.cipher.suites</name><value>AES/CTR/NoPadding</value></property>

  <!-- Hadoop cannot run without its web servers. They serve no pages, so they need no certificates. -->
  <property><name>ignore.secure.ports.for.testing</name><value>true</value></property>
  <property><name>dfs.namenode.http-address.secure.nn0</name><value>127.0.0.1:0</value></property>
  <property><name>dfs.namenode.http-address.secure.nn1</name><value>127.0.0.1:0</value></property>
  <property><name>dfs.datanode.http.address</name><value>127.0.0.1:0</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>127.0.0.1:0</value></property>
  <property><name>dfs.datanode.address</name><value>@SECURE_HDFS_DATANODE@</value></property>
  <property><name>dfs.datanode.hostname</name><value>localhost</value></property>
</configuration>
