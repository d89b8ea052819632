variable "names" {
  description = "The ids of the nodes, one for each instance."
  type        = set(string)
  default     = ["web1", "web2"]

  validation {
    condition     = alltrue([for name in var.names : can(regex("^web[a-z0-9.-]*$", name))])
    error_message = "A name is web, and then small letters, digits, dots and dashes."
  }
}

variable "relays" {
  description = "The addresses at which the instances reach the site's relays, on ports 4505 and 4506."
  type        = list(string)
}

variable "agent_url" {
  description = "Where the instances fetch brine-agent, such as a release's brine-agent-linux-amd64."
  type        = string
}

variable "agent_sha256" {
  description = "That file's checksum, from the release's checksums.txt."
  type        = string
}

variable "ami" {
  description = "A Linux image that runs its user data, and has curl or wget."
  type        = string
}

variable "instance_type" {
  description = "The size of the instances."
  type        = string
  default     = "t3.micro"
}

variable "subnet_id" {
  description = "Where to put the instances; the default VPC unless set."
  type        = string
  default     = null
}
