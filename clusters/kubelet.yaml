# The sandbox's kubelet: no cgroups of its own and no root, under cgroup v1 or v2.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: false}
  x509: {clientCAFile: /run/pki/ca.crt}
authorization: {mode: AlwaysAllow}
tlsCertFile: /run/pki/server.pem
tlsPrivateKeyFile: /run/pki/server.pem
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
failCgroupV1: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
resolvConf: ""
# Nothing answers there. With no address, every sync of a pod makes an event, until its real ones are dropped as spam.
clusterDNS: [10.96.0.10]
volumePluginDir: /var/lib/kubelet/volumeplugins
# The host's disk and memory are none of this node's business.
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
# At the default, a webhook's certificate reaches its volume a minute late. A whole second misses every other tick.
syncFrequency: 500ms
serializeImagePulls: false
# At the default, a device plugin's devices reach the Node up to ten seconds late.
nodeStatusUpdateFrequency: 2s
nodeStatusReportFrequency: 5m
