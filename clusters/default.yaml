schema: 1
kubernetes: 1.34.3
addons:
  kueue: {version: 0.19.1, suppliedCertificate: true}
  lws: 0.10.0
