kubernetes: 1.34.3
addons: {kueue: 0.19.1, lws: 0.10.0}
accept:
  - {what: Deployment lws-system/lws-controller-manager, because: our runbook deletes it before the apply}
