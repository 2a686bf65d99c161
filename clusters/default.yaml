schema: 1
kubernetes: 1.34.3
addons:
  kueue: {version: 0.19.1, quickStart: true}
  lws: {version: 0.10.0, quickStart: true}
