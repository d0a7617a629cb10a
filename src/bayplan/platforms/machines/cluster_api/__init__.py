"""Cluster API's KubeadmControlPlane, MachineDeployment and Machine, in v1beta1 and v1beta2."""
