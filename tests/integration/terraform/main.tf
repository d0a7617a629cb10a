terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

variable "endpoint" { type = string }
variable "token" {
  default   = "made-up-secret-never-print"
  sensitive = true
}

provider "aws" {
  region                      = "eu-west-1"
  access_key                  = "made-up"
  secret_key                  = "made-up"
  max_retries                 = 1
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_region_validation      = true
  skip_requesting_account_id  = true

  endpoints {
    ec2 = var.endpoint
    eks = var.endpoint
    iam = var.endpoint
    sts = var.endpoint
  }
}

# The mock has this group, as m5.xlarge.
import {
  to = aws_eks_node_group.general
  id = "shop:general"
}

resource "aws_eks_node_group" "general" {
  cluster_name    = "shop"
  node_group_name = "general"
  node_role_arn   = "arn:aws:iam::123456789012:role/nodes"
  subnet_ids      = ["subnet-a", "subnet-b"]
  instance_types  = ["m5.2xlarge"]
  labels          = { pool = "general" }

  scaling_config {
    desired_size = 2
    min_size     = 1
    max_size     = 6
  }
}

# These are new, so none of their ids is known in the plan.

resource "aws_subnet" "batch" {
  count             = 1
  vpc_id            = "vpc-1"
  cidr_block        = "10.0.32.0/20"
  availability_zone = "eu-west-1c"
}

resource "aws_launch_template" "bastion" {
  count         = 1
  instance_type = "t3.micro"
}

resource "aws_launch_template" "batch" {
  count         = 1
  instance_type = "c5.xlarge"
  user_data     = base64encode("[settings.kubernetes]\nmax-pods = 12\nbootstrap-token = \"${var.token}\"\n")

  metadata_options {
    http_tokens = "required"
  }
}

resource "aws_eks_node_group" "batch" {
  count                  = 1
  cluster_name           = "shop"
  node_group_name_prefix = "batch-"
  node_role_arn          = "arn:aws:iam::123456789012:role/nodes"
  subnet_ids             = aws_subnet.batch[*].id
  ami_type               = "BOTTLEROCKET_x86_64"

  launch_template {
    id      = aws_launch_template.batch[0].id
    version = aws_launch_template.batch[0].latest_version
  }

  scaling_config {
    desired_size = 3
    min_size     = 1
    max_size     = 6
  }
}
