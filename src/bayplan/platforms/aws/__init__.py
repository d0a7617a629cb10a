"""What the platforms on AWS share: instance types, the sizes and labels of nodes, and the VPC CNI."""
