apiVersion: v2
name: bayplan
description: The controller that does in a cluster what bayplan's plans predict
type: application
version: 0.1.0
appVersion: "0.1.0"
# ValidatingAdmissionPolicy is v1 from 1.30.
kubeVersion: ">=1.30.0-0"
