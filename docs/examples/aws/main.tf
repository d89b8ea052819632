# EC2 instances that join Brine at their first boot, and whose keys go when they do.

terraform {
  required_providers {
    aws   = { source = "hashicorp/aws", version = "~> 6.0" }
    brine = { source = "brinemesh/brine" }
  }
}

resource "brine_enrollment" "web" {
  name     = "web"
  masters  = var.relays
  ids      = "web*"
  grains   = { role = "web" }
  baseline = ["web"]
  download = var.agent_url
  sha256   = var.agent_sha256
  retire   = true
}

resource "aws_instance" "web" {
  for_each = var.names

  ami           = var.ami
  instance_type = var.instance_type
  subnet_id     = var.subnet_id
  tags          = { Name = each.key }
  user_data     = "#!/bin/sh\nBRINE_ID='${each.key}'\n${brine_enrollment.web.script}"

  lifecycle {
    ignore_changes = [user_data] # a new token is no reason to touch a machine
  }
}

resource "brine_enrolled_node" "web" {
  for_each = var.names

  name       = each.key
  enrollment = brine_enrollment.web.name
  machine    = aws_instance.web[each.key].id
}

output "instances" {
  value = { for name, instance in aws_instance.web : name => instance.id }
}
