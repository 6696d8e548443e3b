<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://secure</value></property>
  <property><name>hadoop.tmp.dir</name><value>@DIR@/tmp</value></property>
  <property><name>ipc.client.connect.retry.interval</name><value>200</value></property>
  <property><name>hadoop.security.authentication</name><value>kerberos</value></property>
  <property><name>hadoop.rpc.protection</name><value>privacy</value></property>

  <!-- The user weir is a superuser, and may impersonate any other user. -->
  <property><name>hadoop.user.group.static.mapping.overrides</name><value>weir=supergroup</value></property>
  <property><name>hadoop.proxyuser.weir.hosts</name><value>*</value></property>
  <property><name>hadoop.proxyuser.weir.users</name><value>*</value></property>
</configuration>
